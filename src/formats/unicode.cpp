// The standard library's one converter that is not deprecated is that of std::filesystem::path.
#include "formats/unicode.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "formats/parsing.hpp"

namespace firth::formats {

TextEncoding encoding_of(std::string_view start) noexcept {
  for (const TextEncoding encoding :
       {TextEncoding::utf8, TextEncoding::utf16_little, TextEncoding::utf16_big}) {
    if (start.starts_with(byte_order_mark(encoding))) return encoding;
  }
  return TextEncoding::unmarked;
}

std::string_view byte_order_mark(TextEncoding encoding) noexcept {
  constexpr std::array<std::string_view, 4> marks = {"", utf8_mark, "\xFF\xFE", "\xFE\xFF"};
  return marks[static_cast<std::size_t>(encoding)];
}

std::string from_utf16(std::string_view bytes, TextEncoding encoding, std::string_view file) {
  const std::size_t high = encoding == TextEncoding::utf16_little ? 1 : 0;
  std::u16string units(bytes.size() / 2, 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>((static_cast<unsigned char>(bytes[(2 * i) + high]) * 256) +
                                     static_cast<unsigned char>(bytes[(2 * i) + 1 - high]));
  }
  try {
    const std::u8string text = std::filesystem::path(units).u8string();
    return {text.begin(), text.end()};
  } catch (const std::system_error&) {
    reject(file, "it is marked as UTF-16 text, but is not");
  }
}

std::string to_utf16(std::string_view text, TextEncoding encoding) {
  const unsigned first_shift = encoding == TextEncoding::utf16_little ? 0 : 8;
  std::string bytes;
  for (const char16_t unit :
       std::filesystem::path(std::u8string(text.begin(), text.end())).u16string()) {
    bytes += static_cast<char>(unit >> first_shift);
    bytes += static_cast<char>(unit >> (8 - first_shift));
  }
  return bytes;
}

std::string with_plain_signs(std::string text) {
  if (std::all_of(text.begin(), text.end(), [](char letter) { return (letter & 0x80) == 0; })) {
    return text;
  }
  replace_all(text, "\u2212", "-");
  for (const char* space : {"\u00A0", "\u202F"}) replace_all(text, space, " ");
  // From U+FF0B on, they are in the order of ASCII.
  for (char letter = '+'; letter <= ';'; ++letter) {
    replace_all(text, std::string("\xEF\xBC") + static_cast<char>(0x8B + letter - '+'),
                {&letter, 1});
  }
  return text;
}

}  // namespace firth::formats
