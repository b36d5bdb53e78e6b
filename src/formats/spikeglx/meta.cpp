#include "formats/spikeglx/meta.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "firth/taps.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

SpikeglxMeta::SpikeglxMeta(const os::Path& path) : name_(path.string()) {
  // Real headers have under 200 KB, 200 lines and 30,000 fields.
  constexpr std::size_t largest = 8U << 20U;
  constexpr std::ptrdiff_t most_lines = 10'000;
  constexpr std::ptrdiff_t most_fields = 1'000'000;
  std::string whole = read_whole(path, largest, "a SpikeGLX header");
  // Other bytes stay as they are, to be written back.
  if (byte_order_mark(whole).encoding.starts_with("UTF-16")) whole = decode_file_text(whole);
  const auto ends_field = [](char letter) {
    return letter == ')' || letter == ',' || letter == ':' || letter == ' ' || letter == ';';
  };
  if (std::ranges::count(whole, '\n') > most_lines ||
      std::ranges::count_if(whole, ends_field) > most_fields) {
    reject(name_, fmt::format("over {} lines or {} fields is too large for a SpikeGLX header",
                              with_commas(most_lines), with_commas(most_fields)));
  }
  if (whole.find("\r\n") != std::string::npos) line_end_ = "\r\n";
  for (std::string_view line : split(whole, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines_.emplace_back(line);
  }
}

std::size_t SpikeglxMeta::line_of(std::string_view key) const {
  const auto has_key = [&](std::string_view line) {
    line.remove_prefix(byte_order_mark(line).bytes.size());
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

std::vector<std::int64_t> channel_list(std::string_view text) {
  std::vector<std::int64_t> channels;
  for (const std::string_view piece : split(text, ',')) {
    const std::vector<std::int64_t> ends = integer_list(piece, ':');
    if (ends.empty() || ends.front() < 0) return {};
    for (std::int64_t channel = ends.front(); channel <= ends.back(); ++channel) {
      if (channels.size() == max_channels) return {};
      channels.push_back(channel);
    }
  }
  std::ranges::sort(channels);
  return channels;
}

std::string channel_list_text(std::span<const std::int64_t> channels) {
  std::string text;
  for (std::size_t first = 0, end = 1; first < channels.size(); first = end++) {
    while (end < channels.size() && channels[end] == channels[end - 1] + 1) ++end;
    text += fmt::format("{}{}", first == 0 ? "" : ",", channels[first]);
    if (end > first + 1) text += fmt::format(":{}", channels[end - 1]);
  }
  return text;
}

std::vector<std::int64_t> acquisition_numbers(const SpikeglxMeta& meta, std::size_t saved) {
  const std::string_view subset = meta.find("snsSaveChanSubset").value_or("all");
  const bool all = subset == "all" || subset == "*";
  std::vector<std::int64_t> numbers =
      all ? channel_list(fmt::format("0:{}", saved - 1)) : channel_list(subset);
  if (numbers.size() != saved) numbers.clear();
  return numbers;
}

}  // namespace firth::formats
