// Removes what compilers stumble on in files from other editors and locales.
#include <algorithm>

#include "base/encoding.hpp"
#include "opencl/source_text.hpp"

namespace firth::opencl {
namespace {

bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

std::string with_line_feeds(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

// One past the end of the string or character literal that opens at `start`.
std::size_t end_of_literal(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  while (at < text.size() && text[at] != text[start] && text[at] != '\n') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return at + 1;
}

// Blanks the // comment whose text starts at `at`, and returns where it ends.
std::size_t blank_line_comment(std::string& text, std::size_t at) {
  for (bool after_ascii = true; at < text.size() && text[at] != '\n'; ++at) {
    // A backslash carries the comment on to the next line. In Shift JIS and GBK the same byte is
    // also the second half of many letters, and then it must not.
    if (after_ascii && text.compare(at, 2, "\\\n") == 0) {
      ++at;
    } else {
      after_ascii = is_ascii(text[at]);
      text[at] = ' ';
    }
  }
  return at;
}

std::size_t blank_block_comment(std::string& text, std::size_t at) {
  const std::size_t end = std::min(text.find("*/", at), text.size());
  for (; at < end; ++at) {
    if (text[at] != '\n') text[at] = ' ';
  }
  return end + 2;
}

}  // namespace

std::string clean_source(std::string_view bytes) {
  // Without a mark the bytes stay as they are: only comments have other than ASCII, and they go.
  std::string text = byte_order_mark(bytes).bytes.empty()
                         ? with_line_feeds(bytes)
                         : with_line_feeds(decode_file_text(bytes));
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '"' || text[at] == '\'') {
      at = end_of_literal(text, at);
    } else if (text.compare(at, 2, "//") == 0) {
      at = blank_line_comment(text, at + 2);
    } else if (text.compare(at, 2, "/*") == 0) {
      at = blank_block_comment(text, at + 2);
    } else {
      ++at;
    }
  }
  return text;
}

}  // namespace firth::opencl
