#include "formats/taps/words.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/contents.hpp"

namespace firth::formats {

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const std::string_view word = trim(text.substr(0, end)); !word.empty())
      words.push_back(word);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

std::string_view last_name(std::string_view text) {
  const auto is_name_letter = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
  };
  return {std::find_if_not(text.rbegin(), text.rend(), is_name_letter).base(), text.end()};
}

Setting setting_of(std::string_view line) {
  const std::size_t mark = line.find_first_of(":=");
  if (mark == std::string_view::npos) return {trim(line)};
  return {trim(line.substr(0, mark)), trim(line.substr(mark + 1))};
}

std::optional<double> rate_in_comments(std::string_view comments) {
  for (std::string_view line : words_of(comments, "\n")) {
    line.remove_prefix(std::min(line.find_first_not_of("#%*/; \t"), line.size()));
    const auto [key, value] = setting_of(line);
    if (!is_rate_name(key)) continue;
    std::string text = lower_case(trim(value.substr(0, value.find(';'))));
    double unit = 1;
    for (const auto& [name, hertz] : {std::pair{"khz", 1e3}, {"mhz", 1e6}, {"hz", 1.0}}) {
      if (!text.ends_with(name)) continue;
      text.resize(text.rfind(name));
      unit = hertz;
    }
    if (const std::optional<double> number = to_number(text)) return *number * unit;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> to_bits(std::string_view word, int radix) {
  std::uint64_t bits = 0;
  const char* const end = word.data() + word.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the end is given.
  const auto result = std::from_chars(word.data(), end, bits, radix);
  return result.ec == std::errc() && result.ptr == end ? std::optional(bits) : std::nullopt;
}

std::optional<double> from_twos_complement(std::uint64_t bits, std::int64_t width) {
  if (width < 1 || width > 64 || std::cmp_greater(std::bit_width(bits), width)) return std::nullopt;
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  return static_cast<double>(static_cast<std::int64_t>((bits ^ sign) - sign));
}

}  // namespace firth::formats
