#include "formats/spikeglx/meta.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

SpikeglxMeta::SpikeglxMeta(const os::Path& path) : name_(path.string()) {
  constexpr std::size_t largest = 16U << 20U;  // Real ones are under 100 KB.
  const std::string whole = read_whole(path, largest, "a SpikeGLX header");
  if (whole.find("\r\n") != std::string::npos) line_end_ = "\r\n";
  for (std::string_view line : split(whole, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines_.emplace_back(line);
  }
}

std::size_t SpikeglxMeta::line_of(std::string_view key) const {
  const auto has_key = [&](std::string_view line) {
    if (line.starts_with(utf8_mark)) line.remove_prefix(utf8_mark.size());
    const std::size_t equals = line.find('=');
    return equals != std::string_view::npos && trim(line.substr(0, equals)) == key;
  };
  return std::find_if(lines_.begin(), lines_.end(), has_key) - lines_.begin();
}

std::optional<std::string_view> SpikeglxMeta::find(std::string_view key) const {
  const std::size_t index = line_of(key);
  if (index == lines_.size()) return std::nullopt;
  const std::string_view line = lines_[index];
  return trim(line.substr(line.find('=') + 1));
}

std::optional<double> SpikeglxMeta::positive(std::string_view key) const {
  const std::optional<double> number = to_number(find(key).value_or(""));
  return number && *number > 0 && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::int64_t> SpikeglxMeta::integer(std::string_view key) const {
  return to_integer(find(key).value_or(""));
}

std::vector<std::string_view> SpikeglxMeta::table(std::string_view key) const {
  std::vector<std::string_view> entries;
  for (const std::string_view piece : split(find(key).value_or(""), ')')) {
    if (piece.starts_with('(')) entries.push_back(piece.substr(1));
  }
  return entries;
}

void SpikeglxMeta::set(std::string_view key, std::string_view value) {
  std::string line = fmt::format("{}={}", key, value);
  std::replace_if(
      line.begin(), line.end(), [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  if (const std::size_t index = line_of(key); index < lines_.size()) {
    lines_[index] = line;
    return;
  }
  const auto tables = std::find_if(lines_.begin(), lines_.end(), [](const std::string& other) {
    return other.empty() || other.front() == '~';
  });
  lines_.insert(tables, line);
}

std::string SpikeglxMeta::text() const {
  std::string whole = lines_.front();
  for (std::size_t i = 1; i < lines_.size(); ++i) whole.append(line_end_).append(lines_[i]);
  return whole;
}

std::vector<std::int64_t> integer_list(std::string_view text, char separator) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view piece : split(trim(text), separator)) {
    const std::optional<std::int64_t> number = to_integer(piece);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace firth::formats
