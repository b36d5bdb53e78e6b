#include "pipeline/report/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace firth::pipeline {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : decode_line(text)) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return result;
}

std::string readable(double value, int digits) {
  if (value < 0) return "−" + readable(-value, digits);
  if (value == 0) return "0";
  if (!(value >= 1e-4 && value < 1e9)) return fmt::format("{:.{}g}", value, std::min(digits, 4));
  const int decimals = std::max(digits - 1 - static_cast<int>(std::floor(std::log10(value))), 0);
  std::string text = fmt::format("{:.{}f}", value, decimals);
  if (decimals > 0) text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  const std::size_t whole_digits = std::min(text.find('.'), text.size());
  if (whole_digits <= 4) return text;
  return with_commas(std::stoull(text.substr(0, whole_digits))) + text.substr(whole_digits);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> items) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.first(items.size() - 1), ", "), items.back());
}

}  // namespace firth::pipeline
