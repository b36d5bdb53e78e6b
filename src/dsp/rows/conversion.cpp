#include "dsp/rows/conversion.hpp"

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

SampleType working_type(const ConversionOptions& options, SampleType in, SampleType out) {
  if (options.precision == Precision::float32) return SampleType::float32;
  const bool far_baseline = std::ranges::any_of(
      options.in_baseline, [](double value) { return std::abs(value) > largest_float32_baseline; });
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

bool has_nonzero(const std::vector<double>& values) {
  return std::ranges::any_of(values, [](double value) { return value != 0; });
}

}  // namespace

Conversion Conversion::of_rows(SampleType real, std::size_t in_channels, std::size_t out_channels) {
  return {real, real, real, std::vector<double>(in_channels), std::vector<double>(out_channels)};
}

Conversion Conversion::to_rows(std::size_t channels) const {
  return {in, real, real, in_baseline, std::vector<double>(channels), has_baseline};
}

Conversion Conversion::from_rows(std::size_t channels) const {
  return {real, real, out, std::vector<double>(channels), out_baseline, false, range};
}

std::vector<double> Conversion::split_baseline() const {
  std::vector<double> parts;
  for (const double value : in_baseline) {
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

void check_channels(std::size_t channels, std::span<const double> baseline) {
  if (channels == 0) throw InvalidArgument("a stream needs at least one channel");
  if (channels > max_channels) {
    throw InvalidArgument(fmt::format("{} channels is past the limit of {}", with_commas(channels),
                                      with_commas(max_channels)));
  }
  if (!baseline.empty() && baseline.size() != channels) {
    throw InvalidArgument(
        fmt::format("there are {} baselines for {} channels", baseline.size(), channels));
  }
  for (std::size_t channel = 0; channel < baseline.size(); ++channel) {
    if (std::isfinite(baseline[channel])) continue;
    throw InvalidArgument(fmt::format("the baseline of channel {} is {}; it must be finite",
                                      channel, baseline[channel]));
  }
}

Conversion make_conversion(const ConversionOptions& options, SampleTypes types) {
  const auto [in, out] = types;
  Conversion conversion{in, working_type(options, in, out), out, options.in_baseline,
                        options.out_baseline};
  const bool offset_binary = in == SampleType::uint16 && is_integer(out);
  conversion.in_baseline.resize(options.in_channels, offset_binary ? offset_binary_zero : 0);
  conversion.out_baseline.resize(options.out_channels,
                                 offset_binary && in == out ? offset_binary_zero : 0);
  conversion.has_baseline = has_nonzero(conversion.in_baseline);
  if (is_integer(out)) conversion.range = integer_range(out, options.missing_value);
  return conversion;
}

void require_types(SampleTypes began, SampleTypes types) {
  if (types == began) return;
  throw InvalidArgument(
      fmt::format("this stream began as {} to {}, and cannot go on as {} to {}; reset() it first",
                  name_of(began.in), name_of(began.out), name_of(types.in), name_of(types.out)));
}

}  // namespace firth::dsp
