// The coefficients of a recursive filter, from the variables of a taps file.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "firth/overwrite.hpp"
#include "firth/taps.hpp"
#include "formats/taps/contents.hpp"

namespace firth::formats {

/// A numerator and a denominator in powers of 1 / z.
struct TransferFunction {
  std::vector<double> b;
  std::vector<double> a;
};

struct RecursiveFile {
  std::vector<TransferFunction> stages;  ///< They run one after another.
  std::optional<double> rate;
  os::Path path;  ///< Without any ":VARIABLE".
};

/// Reads "FILE" or "FILE:VARIABLE", as read_taps() does. Throws FileError.
[[nodiscard]] RecursiveFile read_recursive(const os::Path& name, std::string_view encoding);

/// Throws a FileError about `file` if the variables have no shape that a recursive filter has.
[[nodiscard]] std::vector<TransferFunction> stages_of(const ChosenRecursive& chosen,
                                                      std::string_view file);

/// Saves a matrix as write_taps() saves per-channel taps, even if it has one row.
void write_rows(const os::Path& path, const Taps& rows, Overwrite overwrite);

}  // namespace firth::formats
