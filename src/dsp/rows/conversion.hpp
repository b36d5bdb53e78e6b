// Kernels compute on *rows*: each channel's frames next to each other, in the working precision,
// with the baseline taken off. A Conversion says how stored samples become rows, and rows stored
// samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "firth/fir.hpp"
#include "firth/view.hpp"
#include "schedule/executor.hpp"

namespace firth::dsp {

using schedule::row_slack;
using schedule::row_stride;
using schedule::Samples;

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

/// Of one stage's input and output.
struct Conversion {
  SampleType in = SampleType::float32;
  SampleType real = SampleType::float32;  ///< The type of rows: float32 or float64.
  SampleType out = SampleType::float32;
  std::vector<double> in_baseline{};   ///< Taken off each channel of input that is not centred.
  std::vector<double> out_baseline{};  ///< Put on each channel of integer output.
  bool has_baseline = false;           ///< Some of `in_baseline` is not zero.
  IntegerRange range{};                ///< Of `out`, if that is an integer type.

  /// For a stage between two others, whose samples are centred and of the working precision.
  [[nodiscard]] static Conversion of_rows(SampleType real, std::size_t in_channels,
                                          std::size_t out_channels);

  /// This one's input side or its output side, with `channels` such samples on the other.
  [[nodiscard]] Conversion to_rows(std::size_t channels) const;
  [[nodiscard]] Conversion from_rows(std::size_t channels) const;

  [[nodiscard]] std::size_t in_channels() const noexcept { return in_baseline.size(); }
  [[nodiscard]] std::size_t out_channels() const noexcept { return out_baseline.size(); }

  /// Two numbers for each input channel, which add up to its baseline: the nearest in the working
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

/// What is known of a chain's Conversion before its first block. FirOptions has the rules.
struct ConversionOptions {
  std::size_t in_channels = 1;
  std::size_t out_channels = 1;
  Precision precision = Precision::automatic;
  std::vector<double> in_baseline{};  ///< Empty, or one for each channel.
  std::vector<double> out_baseline{};
  std::optional<std::int32_t> missing_value{};
  double gain = 1;  ///< The most that the chain can magnify a sample.
};

/// Throws InvalidArgument for a channel count past the limits or baselines that do not fit it.
void check_channels(std::size_t channels, std::span<const double> baseline);

/// Throws InvalidArgument if the output's type cannot hold the missing value.
[[nodiscard]] Conversion make_conversion(const ConversionOptions& options, SampleTypes types);

/// Throws InvalidArgument unless a block has the `types` that its stream `began` with.
void require_types(SampleTypes began, SampleTypes types);

}  // namespace firth::dsp
