// Taps in text files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/taps/matrix.hpp"

namespace firth::formats {

struct TapsVariable {
  std::string name;  ///< Empty if the file names nothing.
  Matrix matrix;
};

/// The variables in the bytes of a text file: at least one. Throws a FileError about `file`, which
/// names the form if it is a known one that is not plain text.
[[nodiscard]] std::vector<TapsVariable> parse_taps_text(std::string bytes, std::string_view file);

/// Throws the FileError for an IIR filter, which `evidence` gave away.
[[noreturn]] void reject_iir(std::string_view file, std::string_view evidence);

}  // namespace firth::formats
