// A table of signed values as an image that a page holds itself.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace firth::pipeline {

/// The colours at the two ends of the scale.
namespace bitmap_ink {
inline constexpr std::string_view negative = "#1665b0";
inline constexpr std::string_view positive = "#b2182b";
}  // namespace bitmap_ink

/// A data URI with a pixel for each of `values`, whose rows run from the bottom up. 0 is white,
/// ±`limit` and beyond have the full colours, and what is not finite is grey.
[[nodiscard]] std::string bitmap_uri(std::span<const double> values, std::size_t columns,
                                     double limit);

}  // namespace firth::pipeline
