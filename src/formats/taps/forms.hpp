// The forms of taps files. Each throws a FileError about `file` rather than guess.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "formats/taps/contents.hpp"

namespace firth::formats {

/// Any form that is text, told apart by its content and by `extension`.
[[nodiscard]] TapsContents parse_taps_text(std::string bytes, std::string_view extension,
                                           std::string_view file);

// The forms that are text. It has UTF-8 or an ASCII code page, and lines that end in "\n".

/// Tables, and assignments in MATLAB, Python or Octave's text format.
[[nodiscard]] TapsContents parse_plain_taps(std::string_view text, std::string_view file);

/// MATLAB Filter Designer's .fcf.
[[nodiscard]] TapsContents parse_fcf(std::string_view text, std::string_view file);

/// Arrays in C or C++.
[[nodiscard]] TapsContents parse_c_header(std::string_view text, std::string_view file);

/// Xilinx's .coe.
[[nodiscard]] TapsContents parse_coe(std::string_view text, std::string_view file);

/// Whether `path` is one of MATLAB's binary files, and not text that is named .mat.
[[nodiscard]] bool is_binary_mat(const os::Path& path);

[[nodiscard]] TapsContents read_mat(const os::Path& path);

}  // namespace firth::formats
