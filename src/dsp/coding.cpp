#include "dsp/coding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

constexpr double offset_binary_zero = 32768;

// A float32 transform is good to about 3e-7 of its largest values. 16-bit samples within these
// bounds reach 2e6, so their error stays under one count.
constexpr double largest_float32_baseline = 65536;
constexpr double largest_float32_gain = 16;

bool needs_float64(SampleType type) {
  return type == SampleType::float64 || type == SampleType::int32;
}

SampleType working_type(const CodingOptions& options, SampleType in, SampleType out) {
  if (options.precision == Precision::float32) return SampleType::float32;
  const bool far_baseline = std::ranges::any_of(
      options.baseline, [](double value) { return std::abs(value) > largest_float32_baseline; });
  const bool high_gain = is_integer(out) && options.gain > largest_float32_gain;
  const bool wide = options.precision == Precision::float64 || needs_float64(in) ||
                    needs_float64(out) || far_baseline || high_gain;
  return wide ? SampleType::float64 : SampleType::float32;
}

template <class Integer>
IntegerRange full_range() {
  return {std::numeric_limits<Integer>::min(), std::numeric_limits<Integer>::max()};
}

IntegerRange integer_range(SampleType type, std::optional<std::int32_t> missing) {
  IntegerRange range = type == SampleType::int16    ? full_range<std::int16_t>()
                       : type == SampleType::uint16 ? full_range<std::uint16_t>()
                                                    : full_range<std::int32_t>();
  if (!missing) return range;
  if (*missing < range.low || *missing > range.high) {
    throw InvalidArgument(
        fmt::format("the missing value {} does not fit {} output", *missing, name_of(type)));
  }
  range.missing = *missing;
  if (*missing == range.low) ++range.low;
  if (*missing == range.high) --range.high;
  return range;
}

}  // namespace

std::vector<double> Coding::split_baseline() const {
  std::vector<double> parts;
  for (const double value : baseline) {
    const double nearest = real == SampleType::float32 ? static_cast<float>(value) : value;
    parts.insert(parts.end(), {nearest, value - nearest});
  }
  return parts;
}

void move_counts(std::span<ChannelCounts> from, std::span<ChannelCounts> totals) noexcept {
  for (std::size_t channel = 0; channel < from.size(); ++channel) {
    totals[channel].clipped += from[channel].clipped;
    totals[channel].not_finite += from[channel].not_finite;
    from[channel] = {};
  }
}

void check(const CodingOptions& options) {
  if (options.channels == 0) throw InvalidArgument("a stream needs at least one channel");
  if (options.channels > max_channels) {
    throw InvalidArgument(fmt::format("{} channels is past the limit of {}",
                                      with_commas(options.channels), with_commas(max_channels)));
  }
  if (!options.baseline.empty() && options.baseline.size() != options.channels) {
    throw InvalidArgument(fmt::format("there are {} baselines for {} channels",
                                      options.baseline.size(), options.channels));
  }
  for (std::size_t channel = 0; channel < options.baseline.size(); ++channel) {
    if (std::isfinite(options.baseline[channel])) continue;
    throw InvalidArgument(fmt::format("the baseline of channel {} is {}; it must be finite",
                                      channel, options.baseline[channel]));
  }
}

Coding make_coding(const CodingOptions& options, SampleType in, SampleType out) {
  Coding coding{.in = in, .real = working_type(options, in, out), .out = out};
  if (options.baseline.empty()) {
    const bool offset_binary = in == SampleType::uint16 && out == SampleType::uint16;
    coding.baseline.assign(options.channels, offset_binary ? offset_binary_zero : 0);
  } else {
    coding.baseline.assign(options.baseline.begin(), options.baseline.end());
  }
  coding.has_baseline = std::ranges::any_of(coding.baseline, [](double b) { return b != 0; });
  if (is_integer(out)) coding.range = integer_range(out, options.missing_value);
  return coding;
}

void require_types(SampleTypes began, SampleTypes types) {
  if (types == began) return;
  throw InvalidArgument(
      fmt::format("this stream began as {} to {}, and cannot go on as {} to {}; reset() it first",
                  name_of(began.in), name_of(began.out), name_of(types.in), name_of(types.out)));
}

}  // namespace firth::dsp
