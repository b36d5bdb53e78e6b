// The forms of taps files. Each throws a FileError rather than guess.
#pragma once

#include <string_view>

#include "base/os/file.hpp"
#include "formats/taps/contents.hpp"

namespace firth::formats {

/// Any form that is text, told apart by its content and by `extension`.
[[nodiscard]] TapsContents parse_taps_text(TapsSource& source, std::string_view extension);

/// Tables, and assignments in MATLAB, Python or Octave's text format.
[[nodiscard]] TapsContents parse_plain_taps(TapsSource& source);

/// MATLAB Filter Designer's .fcf.
[[nodiscard]] TapsContents parse_fcf(const TapsSource& source);

/// Arrays in C or C++.
[[nodiscard]] TapsContents parse_c_header(TapsSource& source);

/// Xilinx's .coe.
[[nodiscard]] TapsContents parse_coe(TapsSource& source);

/// Whether `path` is one of MATLAB's binary files, and not text that is named .mat.
[[nodiscard]] bool is_binary_mat(const os::Path& path);

[[nodiscard]] TapsContents read_mat(const os::Path& path);

}  // namespace firth::formats
