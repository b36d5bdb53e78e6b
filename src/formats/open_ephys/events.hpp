// The TTL pulses and messages of an Open Ephys recording, on the clock of one stream.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/open_ephys/open_ephys.hpp"

namespace firth::formats {

/// A pulse is "TTL 1" for line 1, after the name of its stream if that is another one. Files that
/// cannot be read get a warning, and no more: an output has them all the same.
[[nodiscard]] std::vector<StreamEvent> read_ephys_events(const EphysRecording& recording,
                                                         std::string_view encoding,
                                                         std::vector<std::string>& warnings);

}  // namespace firth::formats
