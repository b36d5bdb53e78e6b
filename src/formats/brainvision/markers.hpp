// BrainVision markers: "Mk7=type,description,position,size,channel[,date]", counted from 1.
#pragma once

#include <cstddef>
#include <vector>

#include "firth/recording.hpp"
#include "formats/brainvision/ini.hpp"

namespace firth::formats {

/// The stretches that "New Segment" markers cut a recording into.
[[nodiscard]] std::vector<Segment> marked_segments(const VisionIni& markers, std::uint64_t frames,
                                                   double rate);

/// Moves each marker to the nearest frame of its own segment that decimation keeps.
void decimate_markers(VisionIni& markers, const RecordingInfo& info, std::size_t factor);

}  // namespace firth::formats
