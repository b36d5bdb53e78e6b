// The encodings that a byte order mark announces.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace firth::formats {

/// What old Windows programs end a text with.
inline constexpr std::string_view dos_end_mark = "\x1A";

enum class TextEncoding : std::uint8_t {
  unmarked,  ///< UTF-8, or any code page that extends ASCII: its bytes are left as they are.
  utf8,
  utf16_little,
  utf16_big,
};

[[nodiscard]] TextEncoding encoding_of(std::string_view start) noexcept;

[[nodiscard]] std::string_view byte_order_mark(TextEncoding encoding) noexcept;

[[nodiscard]] constexpr bool is_utf16(TextEncoding encoding) noexcept {
  return encoding == TextEncoding::utf16_little || encoding == TextEncoding::utf16_big;
}

/// Whole characters of UTF-16 as UTF-8. Throws a FileError about `file` if they are damaged.
[[nodiscard]] std::string from_utf16(std::string_view bytes, TextEncoding encoding,
                                     std::string_view file);

/// The reverse, for valid UTF-8.
[[nodiscard]] std::string to_utf16(std::string_view text, TextEncoding encoding);

/// `text` with ASCII in place of the minus signs, spaces and full-width letters that word
/// processors and East Asian keyboards put into numbers.
[[nodiscard]] std::string with_plain_signs(std::string text);

}  // namespace firth::formats
