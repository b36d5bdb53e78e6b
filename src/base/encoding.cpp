#include "base/encoding.hpp"

#include <fmt/core.h>

#include <array>

#include "base/option_name.hpp"
#include "base/os/encoding.hpp"

namespace firth {
namespace {

std::string name_or_utf8(std::string_view encoding) {
  return std::string(encoding.empty() ? utf8_encoding : encoding);
}

std::string converted(std::optional<std::string> text, std::string_view encoding) {
  if (text) return std::move(*text);
  throw InvalidArgument(
      fmt::format("{}: '{}' is not an encoding that this system knows, as "
                  "utf-8, windows-1252, shift_jis and gbk are",
                  option_name("encoding"), encoding));
}

}  // namespace

ByteOrderMark byte_order_mark(std::string_view start) noexcept {
  constexpr auto marks = std::to_array<ByteOrderMark>(
      {{"\xEF\xBB\xBF", utf8_encoding}, {"\xFF\xFE", "UTF-16LE"}, {"\xFE\xFF", "UTF-16BE"}});
  for (const ByteOrderMark& mark : marks) {
    if (start.starts_with(mark.bytes)) return mark;
  }
  return {};
}

std::string decode_text(std::string_view bytes, std::string_view encoding) {
  return converted(os::to_utf8(bytes, name_or_utf8(encoding)), encoding);
}

std::string decode_file_text(std::string_view bytes, std::string_view encoding) {
  const ByteOrderMark mark = byte_order_mark(bytes);
  return decode_text(bytes.substr(mark.bytes.size()),
                     mark.bytes.empty() ? encoding : mark.encoding);
}

std::string encode_text(std::string_view text, std::string_view encoding) {
  return converted(os::from_utf8(text, name_or_utf8(encoding)), encoding);
}

std::string decode_line(std::string_view bytes, std::string_view encoding) {
  std::string line;
  for (const char letter : decode_text(bytes, encoding)) {
    const auto code = static_cast<unsigned char>(letter);
    // The second set of control characters, U+0080 to U+009F, is C2 80 to C2 9F.
    if (line.ends_with('\xC2') && code < 0xA0) {
      line.back() = ' ';
    } else {
      line += code < ' ' || code == 0x7F ? ' ' : letter;
    }
  }
  return line;
}

}  // namespace firth
