// Eigen's FFT in float64, for design and for spectra. Filtering has its own, fused with the filter.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace firth::dsp {

/// Bins 0 to size / 2 of a real signal's transform.
using HalfSpectrum = std::vector<std::complex<double>>;

/// The discrete Fourier transform of real signals of one size. It is for one thread at a time.
class RealFourier {
 public:
  /// `size` is a power of two, at least 4.
  explicit RealFourier(std::size_t size);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The transform of `signal`, which is padded with zeros to size().
  [[nodiscard]] HalfSpectrum forward(std::span<const double> signal) const;

  /// The first `count` samples of the signal that has this transform.
  [[nodiscard]] std::vector<double> inverse(const HalfSpectrum& spectrum, std::size_t count) const;

 private:
  struct Tables;

  std::size_t size_;
  std::shared_ptr<Tables> tables_;  // Copies share them, and so count as one object.
};

/// The full convolution of two signals, neither empty, in about N log N.
[[nodiscard]] std::vector<double> convolve(std::span<const double> a, std::span<const double> b);

}  // namespace firth::dsp
