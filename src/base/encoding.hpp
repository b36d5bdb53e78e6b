// Bytes to text, and back. The encoding is the one that a file declares, or that its format
// prescribes, or that the user names, and otherwise UTF-8. Nothing guesses.
#pragma once

#include <string>
#include <string_view>

namespace firth {

/// Encodings have iconv's names.
inline constexpr std::string_view utf8_encoding = "UTF-8";
inline constexpr std::string_view windows_1252_encoding = "WINDOWS-1252";

/// What the start of a file declares. Both are empty if it has no mark.
struct ByteOrderMark {
  std::string_view bytes;
  std::string_view encoding;
};

[[nodiscard]] ByteOrderMark byte_order_mark(std::string_view start) noexcept;

/// `bytes` as valid UTF-8, with U+FFFD for whatever does not decode. An empty `encoding` is UTF-8.
/// Throws InvalidArgument if the encoding is unknown.
[[nodiscard]] std::string decode_text(std::string_view bytes, std::string_view encoding = {});

/// The same for the whole of a file, whose byte-order mark overrides `encoding` and is dropped.
[[nodiscard]] std::string decode_file_text(std::string_view bytes, std::string_view encoding = {});

/// The reverse of decode_text(), with "?" for a character that the encoding lacks.
[[nodiscard]] std::string encode_text(std::string_view text, std::string_view encoding);

/// decode_text() with a space for each control character: one line that is safe for a terminal.
[[nodiscard]] std::string decode_line(std::string_view bytes, std::string_view encoding = {});

}  // namespace firth
