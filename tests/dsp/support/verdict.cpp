#include "dsp/support/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "dsp/support/samples.hpp"

namespace firth::test {
namespace {

constexpr double float32_bound = 2e-6;
constexpr double float64_bound = 1e-13;
constexpr double float32_rounding = 0x1p-24;

// How far one sample's error may exceed the bound on the RMS error.
constexpr double crest_factor = 4;

double bound_of(Precision precision) {
  return precision == Precision::float64 ? float64_bound : float32_bound;
}

testing::AssertionResult wrong_value(std::size_t index, double actual, double expected) {
  return testing::AssertionFailure()
         << fmt::format("value {} is {}, where the exact result is {}", index, actual, expected);
}

testing::AssertionResult judge_floats(std::span<const double> actual, const Expected& expected,
                                      const Storage& storage) {
  std::vector<double> errors;
  std::size_t worst = 0;
  double worst_error = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isfinite(actual[i]) != std::isfinite(expected.values[i])) {
      return wrong_value(i, actual[i], expected.values[i]);
    }
    if (!std::isfinite(actual[i])) continue;
    errors.push_back(std::abs(actual[i] - expected.values[i]));
    if (errors.back() > worst_error) std::tie(worst, worst_error) = std::pair(i, errors.back());
  }

  double bound = bound_of(storage.used);
  if (storage.type == SampleType::float32 && storage.used == Precision::float64) {
    bound += float32_rounding;
  }
  if (rms(errors) <= bound * expected.scale) return testing::AssertionSuccess();
  return wrong_value(worst, actual[worst], expected.values[worst])
         << fmt::format("; the relative L2 error is {:.3g}, and the bound {:.3g}",
                        rms(errors) / expected.scale, bound);
}

// The values that saturation may produce.
Limits saturation_limits(const Storage& storage) {
  Limits limits = limits_of(storage.type);
  if (storage.missing_value == limits.lowest) limits.lowest += 1;
  if (storage.missing_value == limits.highest) limits.highest -= 1;
  return limits;
}

// An integer is right if it is the rounded, saturated form of a value that is within the arithmetic
// error of the exact one.
testing::AssertionResult judge_integers(std::span<const double> actual,
                                        std::optional<ChannelCounts> counts,
                                        const Expected& expected, const Storage& storage) {
  const auto [lowest, highest] = saturation_limits(storage);
  double slack =
      bound_of(storage.used) * ((crest_factor * expected.scale) + std::abs(storage.baseline));
  if (storage.asked != Precision::float32) slack = std::min(slack, 0.5);

  std::uint64_t not_finite = 0;
  std::uint64_t surely_clipped = 0;
  std::uint64_t maybe_clipped = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double exact = expected.values[i] + storage.baseline;
    if (!std::isfinite(exact)) {
      ++not_finite;
      if (actual[i] != storage.missing_value.value_or(0)) return wrong_value(i, actual[i], exact);
      continue;
    }
    const double least = std::ceil(exact - slack - 0.5);
    const double most = std::floor(exact + slack + 0.5);
    if (actual[i] < std::clamp(least, lowest, highest) ||
        actual[i] > std::clamp(most, lowest, highest)) {
      return wrong_value(i, actual[i], exact);
    }
    if (least > highest || most < lowest) ++surely_clipped;
    if (most > highest || least < lowest) ++maybe_clipped;
  }

  if (!counts || (counts->not_finite == not_finite && counts->clipped >= surely_clipped &&
                  counts->clipped <= maybe_clipped)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << fmt::format(
             "counted {} clipped and {} not finite, where there are {} to {}, and {}",
             counts->clipped, counts->not_finite, surely_clipped, maybe_clipped, not_finite);
}

}  // namespace

testing::AssertionResult judge(std::span<const double> actual, std::optional<ChannelCounts> counts,
                               const Expected& expected, const Storage& storage) {
  if (actual.size() != expected.values.size()) {
    return testing::AssertionFailure()
           << fmt::format("{} values, where {} are due", actual.size(), expected.values.size());
  }
  const Expected scaled{expected.values, std::max(expected.scale, rms(expected.values))};
  if (is_integer(storage.type)) return judge_integers(actual, counts, scaled, storage);
  if (counts && *counts != ChannelCounts{}) {
    return testing::AssertionFailure() << "floating-point output has counts";
  }
  return judge_floats(actual, scaled, storage);
}

double rms(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    sum += value * value;
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(sum / count);
}

}  // namespace firth::test
