#include "pipeline/report/markup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace firth::pipeline {
namespace {

struct Character {
  char32_t code;
  std::size_t bytes;
};

/// The first character of `text`, as UTF-8 if it is well formed, and else as Latin-1.
Character first_character(std::string_view text) {
  const auto byte = [text](std::size_t i) -> char32_t {
    return static_cast<unsigned char>(text[i]);
  };
  const Character latin1{byte(0), 1};
  if (byte(0) < 0xC2 || byte(0) > 0xF4) return latin1;
  const std::size_t bytes = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  if (text.size() < bytes) return latin1;
  char32_t code = byte(0) & (0x7FU >> bytes);
  for (std::size_t i = 1; i < bytes; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return latin1;
    code = (code << 6U) | (byte(i) & 0x3FU);
  }
  const bool overlong = code < (bytes == 4 ? 0x10000 : bytes == 3 ? 0x800 : 0x80);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? latin1 : Character{code, bytes};
}

bool is_printable(char32_t code) {
  return code >= 0x20 && (code < 0x7F || code >= 0xA0) && code != 0xFFFE && code != 0xFFFF;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    const bool is_markup = std::u32string_view(U"<>&\"'").find(code) != std::u32string_view::npos;
    if (!is_printable(code)) {
      result += "\uFFFD";
    } else if (is_markup || (bytes == 1 && code >= 0x80)) {
      result += fmt::format("&#{};", static_cast<unsigned>(code));
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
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

std::string listed(std::span<const std::string> items) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  return text;
}

}  // namespace firth::pipeline
