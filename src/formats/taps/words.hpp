// What the text forms of taps share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace firth::formats {

inline constexpr std::string_view taps_white_space = " \t\n\v";

/// The pieces between any of `separators`, trimmed, less the empty ones.
[[nodiscard]] std::vector<std::string_view> words_of(std::string_view text,
                                                     std::string_view separators);

/// The letters, digits and underscores that `text` ends with.
[[nodiscard]] std::string_view last_name(std::string_view text);

/// A line such as "Filter Length : 21" or "fs = 1000". Without ':' or '=', all is the key.
struct Setting {
  std::string_view key;
  std::string_view value;
};

[[nodiscard]] Setting setting_of(std::string_view line);

/// The rate in Hz, if a line of `comments` is like "Fs = 250" or "Sample rate: 48 kHz".
[[nodiscard]] std::optional<double> rate_in_comments(std::string_view comments);

/// The bits that `word` spells in radix 2 or 16, if they are at most 64.
[[nodiscard]] std::optional<std::uint64_t> to_bits(std::string_view word, int radix);

/// The value of a two's complement word of 1 to 64 bits, if `bits` has no more than that.
[[nodiscard]] std::optional<double> from_twos_complement(std::uint64_t bits, std::int64_t width);

}  // namespace firth::formats
