// What a header says of its channels besides their names and scales: where they are, and in
// [Channel User Infos] whether they are bad and of what type.
#pragma once

#include <span>

#include "formats/brainvision/ini.hpp"
#include "formats/format.hpp"

namespace firth::formats {

void read_properties(const VisionIni& header, std::span<Channel> channels);

/// Makes the header state the request's channels, where it now reads as `stated`. Sites on a probe
/// get no position.
void state_properties(VisionIni& header, std::span<const Channel> stated,
                      const OutputRequest& request);

}  // namespace firth::formats
