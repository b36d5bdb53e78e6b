#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace firth::dsp {

/// The squared magnitudes of the discrete Fourier transform of real signals of any one size, in
/// about N log N. It is for one thread at a time, and allocates nothing once it is made.
class PowerSpectrum {
 public:
  /// `size` is at least 2.
  explicit PowerSpectrum(std::size_t size);

  PowerSpectrum(const PowerSpectrum&) = delete;
  PowerSpectrum& operator=(const PowerSpectrum&) = delete;
  ~PowerSpectrum();

  /// For the caller to fill.
  [[nodiscard]] std::span<double> signal() noexcept;

  void transform();

  /// Of the last transform, summed over the bins [first, end), which go up to size / 2.
  [[nodiscard]] double sum(std::size_t first, std::size_t end) const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace firth::dsp
