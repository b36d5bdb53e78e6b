// Finding the three files of a BrainVision recording from any one of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/brainvision/ini.hpp"

namespace firth::formats {

inline constexpr std::string_view vision_sample_extensions = ".eeg .dat .seg";

/// The header with the stem of `path`, or else one beside it that links to it.
[[nodiscard]] std::optional<os::Path> find_vision_header(const os::Path& path);

/// The file that a key links to. Throws FileError if another one may be meant.
[[nodiscard]] std::optional<os::Path> follow_link(const VisionIni& header, std::string_view key,
                                                  std::vector<std::string>& warnings);

}  // namespace firth::formats
