#include "formats/parsing.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::formats {
namespace {

std::string_view take_line_with_end(std::string_view& text) noexcept {
  const std::size_t end =
      std::ranges::find_if(text, [](char letter) { return letter == '\r' || letter == '\n'; }) -
      text.begin();
  const std::string_view line =
      text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  text.remove_prefix(line.size());
  return line;
}

void refuse_folder(const os::Path& path) {
  if (os::status_of(path).kind == os::FileKind::folder) {
    reject(path.string(), "is a folder; name a file");
  }
}

}  // namespace

void reject(std::string_view file, std::string_view problem) {
  throw FileError(fmt::format("{}: {}", file, problem));
}

os::File open_regular(const os::Path& path) {
  refuse_folder(path);
  if (os::status_of(path).kind == os::FileKind::stream) {
    reject(path.string(), "is a pipe or device, and only raw samples can be read from one");
  }
  os::File file = os::File::open_to_read(path);
  if (file.status().size == 0) reject(file.name(), "the file is empty");
  return file;
}

std::string read_text(const os::File& file, std::uint64_t offset, std::size_t count) {
  std::string text(count, '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string read_whole(const os::Path& path, std::size_t limit, std::string_view what) {
  refuse_folder(path);
  os::File file = os::File::open_to_read(path);
  std::string text;
  std::string piece(65536, '\0');
  for (const std::uint64_t size = file.status().size; size <= limit && text.size() <= limit;) {
    const auto count = file.read_some(std::as_writable_bytes(std::span(piece)));
    if (count == 0 && text.empty()) reject(file.name(), "the file is empty");
    if (count == 0) return text;
    text.append(piece, 0, count.value_or(0));
  }
  reject(file.name(), fmt::format("over {} is too large for {}", byte_size(limit), what));
}

std::string extension_of(const os::Path& path) {
  return lower_case(path.extension().string());
}

std::optional<double> to_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  double number = 0;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto result = fast_float::from_chars(begin, end, number);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return number;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  constexpr double largest_exact = 0x1p53;
  const std::optional<double> number = to_number(text);
  if (!number || std::abs(*number) > largest_exact || *number != std::floor(*number)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

bool ends_in_fraction(std::string_view text) {
  const std::string_view word = text.substr(text.rfind(' ') + 1);
  return word.find('.') != std::string_view::npos && to_number(word);
}

bool is_ascii(std::string_view bytes) noexcept {
  return std::ranges::all_of(bytes, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

std::string decode_field(std::string_view bytes, std::string_view encoding) {
  return is_ascii(bytes) ? std::string(bytes) : decode_line(bytes, encoding);
}

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_line_with_end(text));
  return lines;
}

std::size_t count_lines(std::string_view text) noexcept {
  std::size_t count = 0;
  for (; !text.empty(); ++count) take_line_with_end(text);
  return count;
}

std::string_view line_end_of(std::string_view line) noexcept {
  return line.substr(line.find_last_not_of("\r\n") + 1);
}

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(old, done)) != std::string::npos;) {
    result.append(text, done, at - done).append(replacement);
    done = at + old.size();
  }
  text = result.append(text, done);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  text = trim(text);
  return fmt::format("'{}{}'", decode_field(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

}  // namespace firth::formats
