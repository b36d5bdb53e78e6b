// Values of the kinds that JSON and Python have, in which firth's front ends exchange options and
// summaries with the library.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace firth {

struct PlainValue;
struct PlainField;

using PlainList = std::vector<PlainValue>;
using PlainObject = std::vector<PlainField>;

struct PlainValue {
  /// std::monostate is null. A path keeps its bytes, which need not be UTF-8. A vector is a
  /// list of numbers that may be long.
  std::variant<std::monostate, bool, std::uint64_t, double, std::string, std::filesystem::path,
               std::vector<double>, PlainList, PlainObject>
      content;
};

struct PlainField {
  std::string_view name;  ///< It lasts as long as the program.
  PlainValue value;
};

}  // namespace firth
