#pragma once

#include <vector>

#include "base/os/file.hpp"
#include "formats/taps/contents.hpp"

namespace firth::formats {

/// The numeric variables of a binary .mat file, with those inside its structs and cells.
/// Throws FileError, also if matio is not installed.
[[nodiscard]] std::vector<TapsVariable> read_with_matio(const os::Path& path);

}  // namespace firth::formats
