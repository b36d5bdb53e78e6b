// The setup that BrainVision Recorder describes in a header's [Comment]: the rate, a table of the
// amplifier's channels, and a table of the filters that software applied afterwards. Readers take
// the pass band from the last table there is.
#pragma once

#include <string>
#include <vector>

#include "formats/brainvision/ini.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// Sets the rate and the interval, which is in microseconds, if they are stated.
void state_interval(VisionIni& header, double interval);

/// Sets each channel's resolution in the amplifier's table, unless the new text is empty.
void state_resolutions(VisionIni& header, const std::vector<std::string>& resolutions);

/// The cut-offs of each channel in both tables.
[[nodiscard]] std::vector<FilterNote> vision_bands(const VisionIni& header, std::size_t channels);

/// If the job narrows any band, writes the table of software filters, with the narrower of each
/// channel's old and new cut-offs.
void state_bands(VisionIni& header, const RecordingInfo& info, const OutputRequest& request);

}  // namespace firth::formats
