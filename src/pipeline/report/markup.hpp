// Text and numbers for SVG and HTML.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace firth::pipeline {

/// Anyone's `text` as XML or HTML text, fit for an attribute too. Bytes that are not UTF-8 become
/// U+FFFD, and control characters become spaces.
[[nodiscard]] std::string escaped(std::string_view text);

/// `value` to at most `digits` significant digits, keeping all those before the point: "0.0194",
/// "45", "30,000", "−1.5e-07".
[[nodiscard]] std::string readable(double value, int digits = 4);

/// "1 tap", "3,301 taps".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

/// "a", "a and b", "a, b and c".
[[nodiscard]] std::string listed(std::span<const std::string> items);

}  // namespace firth::pipeline
