// How much mains and drift some channels have, from single seconds across a stream.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "firth/view.hpp"

namespace firth::pipeline {

inline constexpr std::array<double, 2> mains_frequencies = {50, 60};

/// Its figures are in the units of the samples, and NaN where there were too few finite ones.
class Interference {
 public:
  /// Looks at one second in every `spacing`. Without a `rate` of a few Hz, it measures nothing.
  Interference(std::vector<std::size_t> channels, double rate, std::uint64_t spacing);

  /// Takes the stream's next frames.
  void add(ConstView block);

  /// Drops the second that a gap has cut short.
  void end_segment();

  /// The RMS of the `index`th of its channels in a band 1.5 Hz wide, at one of mains_frequencies.
  [[nodiscard]] double mains(std::size_t index, std::size_t line) const;

  /// The standard deviation of its means over single seconds.
  [[nodiscard]] double drift(std::size_t index) const;

 private:
  // The mean, and then the amplitude at each mains frequency.
  using Components = std::array<std::complex<double>, 1 + mains_frequencies.size()>;

  void end_second();
  [[nodiscard]] std::span<const Components> settled_seconds(std::size_t index) const;

  std::vector<std::size_t> channels_;
  std::vector<Components> weights_;  // For each frame of a second, with a Hann taper.
  std::uint64_t period_;             // In frames, from one measured second to the next.
  std::uint64_t phase_ = 0;
  std::vector<Components> open_;                  // The sums of each channel in this second.
  std::vector<std::vector<Components>> seconds_;  // Those of each channel's finite seconds.
};

}  // namespace firth::pipeline
