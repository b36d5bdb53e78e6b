// Which of a study's figures are unlike the rest.
#pragma once

#include <cstdint>
#include <span>

namespace firth::pipeline {

/// What makes a figure an outlier. docs/studies.md gives each in words.
enum class OutlierRule : std::uint8_t {
  setting,  ///< Most recordings share another value.
  length,
  count,
  level,
};

/// The values that are no outliers lie from `low` to `high`.
struct UsualRange {
  double median = 0;
  double low = 0;
  double high = 0;

  [[nodiscard]] bool excludes(double value) const noexcept { return value < low || value > high; }
};

/// Values that are NaN do not count. Among fewer than three, none is an outlier.
[[nodiscard]] UsualRange usual_range(std::span<const double> values, OutlierRule rule);

}  // namespace firth::pipeline
