// BrainVision markers: "Mk7=type,description,position,size,channel[,date]", counted from 1.
#pragma once

#include <cstddef>

#include "firth/recording.hpp"
#include "formats/brainvision/ini.hpp"

namespace firth::formats {

/// Gives `info`, whose channels and length are known, its events and segments, and marks a channel
/// as bad if a "Bad Interval" covers all of it.
void read_markers(const VisionIni& header, const VisionIni& markers, double rate,
                  RecordingInfo& info);

/// Moves each marker to the nearest frame of its own segment that decimation keeps.
void decimate_markers(VisionIni& markers, const RecordingInfo& info, std::size_t factor);

}  // namespace firth::formats
