// The bytes of a MATLAB file of version 5. matio writes only to a file that it opens by name, and
// does not report a full disk.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace firth::formats {

/// The fields of one struct, with each one's array as the functions below give it.
using MatFields = std::vector<std::pair<std::string_view, std::string>>;

/// A row of doubles, or [] if there are none.
[[nodiscard]] std::string mat_row(std::span<const double> values = {});
[[nodiscard]] std::string mat_number(double value);
[[nodiscard]] std::string mat_text(std::string_view utf8);

/// A row of structs that have the same fields, or [] if there are none. Only a variable has a name.
[[nodiscard]] std::string mat_structs(std::span<const MatFields> structs,
                                      std::string_view name = {});

/// What comes before a file's variables.
[[nodiscard]] std::string mat_file_header();

}  // namespace firth::formats
