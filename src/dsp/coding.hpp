#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dsp/samples.hpp"
#include "firth/fir.hpp"
#include "firth/view.hpp"

namespace firth::dsp {

/// The results that an integer type can hold, and its stand-in for one that is not finite.
struct IntegerRange {
  std::int32_t low = 0;
  std::int32_t high = 0;
  std::int32_t missing = 0;
};

struct SampleTypes {
  SampleType in;
  SampleType out;

  friend bool operator==(const SampleTypes&, const SampleTypes&) = default;
};

/// How one stream's stored samples become rows, and rows become stored samples.
struct Coding {
  SampleType in = SampleType::float32;
  SampleType real = SampleType::float32;  ///< The type of rows: float32 or float64.
  SampleType out = SampleType::float32;
  std::vector<double> baseline;  ///< One for each channel.
  bool has_baseline = false;     ///< Some baseline is not zero.
  IntegerRange range;            ///< Of `out`, if that is an integer type.

  [[nodiscard]] std::size_t channels() const noexcept { return baseline.size(); }

  /// Two numbers for each channel, which add up to its baseline: the nearest in the working
  /// precision, and the rest. Taken off in turn, they cost a small signal none of its accuracy.
  [[nodiscard]] std::vector<double> split_baseline() const;

  [[nodiscard]] bool has_float64() const noexcept {
    return in == SampleType::float64 || real == SampleType::float64 || out == SampleType::float64;
  }

  /// Whether converting rows to `samples` would only copy them.
  [[nodiscard]] bool can_hold_rows(const Samples& samples) const noexcept {
    return samples.type == real && samples.frame_stride == 1;
  }

  /// Whether converting `samples` to rows would only copy them.
  [[nodiscard]] bool are_rows(const Samples& samples) const noexcept {
    return can_hold_rows(samples) && (samples.centred || !has_baseline);
  }
};

/// Adds `from` to `totals`, and sets it to zero.
void move_counts(std::span<ChannelCounts> from, std::span<ChannelCounts> totals) noexcept;

/// What a stage's options say about its Coding. FirOptions describes the members.
struct CodingOptions {
  std::size_t channels = 1;
  Precision precision = Precision::automatic;
  std::span<const double> baseline;
  std::optional<std::int32_t> missing_value;
  double gain = 1;  ///< The most that the stage can magnify a sample.
};

/// Throws InvalidArgument for a channel count past the limits or baselines that do not fit it.
void check(const CodingOptions& options);

/// Throws InvalidArgument if `out` cannot hold the missing value.
[[nodiscard]] Coding make_coding(const CodingOptions& options, SampleType in, SampleType out);

/// Throws InvalidArgument unless a block has the `types` that its stream `began` with.
void require_types(SampleTypes began, SampleTypes types);

}  // namespace firth::dsp
