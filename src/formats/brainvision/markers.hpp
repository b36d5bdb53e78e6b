// BrainVision markers: "Mk7=type,description,position,size,channel[,date]", counted from 1.
#pragma once

#include <cstddef>

#include "formats/brainvision/ini.hpp"
#include "formats/events.hpp"

namespace firth::formats {

/// Gives `info`, whose channels and length are known, its start, events and segments, and marks a
/// channel as bad if a "Bad Interval" covers all of it.
void read_markers(const VisionIni& header, const VisionIni& markers, double rate,
                  RecordingInfo& info);

/// Moves each marker to the nearest frame of its own segment at a new rate.
void move_markers(VisionIni& markers, const MovedPositions& positions);

/// A marker file with no markers, and no link yet.
[[nodiscard]] VisionIni empty_markers();

/// The markers for the segments and events of any recording, at the rate of `channel`.
[[nodiscard]] VisionIni new_markers(const RecordingInfo& info, const OutputChannel& channel,
                                    std::vector<std::string>& warnings);

}  // namespace firth::formats
