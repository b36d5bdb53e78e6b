#include "base/text.hpp"

#include <fmt/core.h>

#include <array>

namespace firth {

std::string with_commas(std::uint64_t value) {
  if (value < 1000) return std::to_string(value);
  return fmt::format("{},{:03}", with_commas(value / 1000), value % 1000);
}

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, units[unit]);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string plain_unit(std::string_view unit) {
  // The last is the one byte of a unit that has not been decoded yet.
  for (const std::string_view micro : {"\u00B5", "\u03BC", "\xB5"}) {
    if (unit.starts_with(micro)) return "u" + lower_case(unit.substr(micro.size()));
  }
  return lower_case(unit);
}

std::string_view trim(std::string_view text) {
  using std::string_view_literals::operator""sv;
  constexpr std::string_view blank = " \t\r\n\v\f\0"sv;
  const std::size_t first = text.find_first_not_of(blank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

}  // namespace firth
