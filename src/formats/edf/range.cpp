#include "formats/edf/range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace firth::formats {
namespace {

// How many counts to try for one end of a range. The best of so many is nearly always exact to a
// thousandth of a step.
constexpr int search_counts = 4096;

// How far a rewritten end may be from the true value of its count, in steps. With rounding's half a
// step, that stays well within one count.
constexpr double allowed_error = 0.05;

// digits × 10^exponent, which can be written in 8 characters.
struct FieldNumber {
  double digits = 0;
  int exponent = 0;

  [[nodiscard]] double value() const { return digits * std::pow(10.0, exponent); }
};

enum class FieldRounding : std::uint8_t { nearest, down, up };

// Not every reader takes exponents, so they are kept for what plain digits cannot show.
bool needs_exponent(double value) {
  return value != 0 && (std::abs(value) < 1e-5 || value <= -9'999'999 || value >= 99'999'999);
}

FieldNumber to_field_number(double value, FieldRounding rounding) {
  const int magnitude = value == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(value))));
  const int whole_characters = std::max(magnitude, 0) + (value < 0 ? 2 : 1);
  // "-123e-14" has room for three digits; plain text spends one character on the point.
  const int exponent = needs_exponent(value) ? magnitude - 2 : std::min(0, whole_characters - 7);
  const double digits = value / std::pow(10.0, exponent);
  if (rounding == FieldRounding::nearest) return {std::round(digits), exponent};
  return {rounding == FieldRounding::down ? std::floor(digits) : std::ceil(digits), exponent};
}

std::string field_text(FieldNumber number) {
  if (number.digits == 0) return "0";
  for (; std::fmod(number.digits, 10) == 0; ++number.exponent) number.digits /= 10;
  std::string plain = fmt::format("{:.{}f}", number.value(), std::max(0, -number.exponent));
  return plain.size() <= 8 ? plain : fmt::format("{:.0f}e{}", number.digits, number.exponent);
}

struct RangeEnd {
  double count = 0;
  FieldNumber physical;
  double error = std::numeric_limits<double>::infinity();  // In steps.
};

// Of the counts from `first` towards `last`, the one whose physical value is printed most exactly.
RangeEnd best_end(double gain, double baseline, double first, double last) {
  constexpr double exact = 1e-6;
  const int tries = static_cast<int>(std::min<double>(std::abs(last - first), search_counts));
  RangeEnd best;
  for (int i = 0; i <= tries && best.error > exact; ++i) {
    const double count = last > first ? first + i : first - i;
    const double physical = std::abs(count - baseline) < exact ? 0 : gain * (count - baseline);
    const FieldNumber printed = to_field_number(physical, FieldRounding::nearest);
    const double error = std::abs((printed.value() - physical) / gain);
    if (error < best.error) best = {count, printed, error};
  }
  return best;
}

std::optional<EdfRangeText> range_text(const RangeEnd& low, const RangeEnd& high) {
  EdfRangeText text{field_text(low.physical), field_text(high.physical),
                    static_cast<std::int32_t>(low.count), static_cast<std::int32_t>(high.count)};
  if (text.physical_min == text.physical_max || text.physical_min.size() > 8 ||
      text.physical_max.size() > 8) {
    return std::nullopt;
  }
  return text;
}

// A range with this step and baseline that covers `wanted`, with ends at most `error` steps out.
std::optional<EdfRangeText> same_step(double gain, double baseline, Extent wanted, Extent storage,
                                      double error) {
  if (!storage.contains(wanted)) return std::nullopt;
  const RangeEnd low = best_end(gain, baseline, wanted.lowest, storage.lowest);
  const RangeEnd high = best_end(gain, baseline, wanted.highest, storage.highest);
  if (low.error > error || high.error > error) return std::nullopt;
  return range_text(low, high);
}

// All of the storage, with its physical ends rounded outwards to what can be printed.
std::optional<EdfRangeText> full_range(double gain, double baseline, Extent storage) {
  const auto end = [&](double count, bool upward) {
    const double physical = gain * (count - baseline);
    return RangeEnd{count,
                    to_field_number(physical, upward ? FieldRounding::up : FieldRounding::down)};
  };
  const bool inverted = gain < 0;
  return range_text(end(storage.lowest, inverted), end(storage.highest, !inverted));
}

bool is_within_reach(double gain, double baseline, Extent storage) {
  constexpr double largest = 1e90;  // Two digits of exponent.
  return std::abs(gain) * (storage.highest + std::abs(baseline)) < largest;
}

}  // namespace

Extent EdfRange::digital() const noexcept {
  return {std::min(digital_min, digital_max), std::max(digital_min, digital_max)};
}

std::optional<EdfRangeText> widened_range(const EdfRange& old, Extent stored, Extent storage) {
  const Extent declared = old.digital();
  const Extent wanted{
      std::min(stored.lowest, std::max(std::floor(declared.lowest), storage.lowest)),
      std::max(stored.highest, std::min(std::ceil(declared.highest), storage.highest))};
  return same_step(old.gain(), old.baseline(), wanted, storage, allowed_error);
}

std::optional<EdfRangeText> exact_range(double gain, double baseline, Extent storage) {
  if (!is_within_reach(gain, baseline, storage)) return std::nullopt;
  const RangeEnd low = best_end(gain, baseline, storage.lowest, storage.highest);
  const RangeEnd high = best_end(gain, baseline, storage.highest, storage.lowest);
  if (low.error > allowed_error || high.error > allowed_error) return std::nullopt;
  return range_text(low, high);
}

std::optional<EdfRangeText> new_range(double gain, double baseline, Extent stored, Extent storage) {
  if (!is_within_reach(gain, baseline, storage)) return std::nullopt;

  // There is a count to spare for the error of each end.
  const Extent wanted{std::min(stored.lowest - 1, storage.lowest + search_counts),
                      std::max(stored.highest + 1, storage.highest - search_counts)};
  const auto exact = same_step(gain, baseline, wanted, storage, 0.5);
  return exact ? exact : full_range(gain, baseline, storage);
}

}  // namespace firth::formats
