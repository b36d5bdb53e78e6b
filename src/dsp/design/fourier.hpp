// A plain float64 FFT, for design and for spectra. Filtering has its own, fused with the filter.
#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <vector>

namespace firth::dsp {

/// Bins 0 to size / 2 of a real signal's transform.
using HalfSpectrum = std::vector<std::complex<double>>;

/// The discrete Fourier transform of real signals of one size.
class RealFourier {
 public:
  /// `size` is a power of two, at least 4.
  explicit RealFourier(std::size_t size);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The transform of `signal`, which is padded with zeros to size().
  [[nodiscard]] HalfSpectrum forward(std::span<const double> signal) const;

  /// The first `count` samples of the signal that has this transform.
  [[nodiscard]] std::vector<double> inverse(HalfSpectrum spectrum, std::size_t count) const;

 private:
  /// exp(−2πi·index / size), for an index below size / 2.
  [[nodiscard]] std::complex<double> root(std::size_t index) const noexcept;

  void butterflies(std::span<std::complex<double>> points) const noexcept;
  void transform(std::span<std::complex<double>> points) const noexcept;
  void untangle(std::span<std::complex<double>> bins) const noexcept;

  std::size_t size_;
  // A root is the product of one entry of each table, which keeps both small enough for the cache.
  std::vector<std::complex<double>> coarse_roots_;
  std::vector<std::complex<double>> fine_roots_;
  int fine_bits_;
};

/// The full convolution of two signals, neither empty, in about N log N.
[[nodiscard]] std::vector<double> convolve(std::span<const double> a, std::span<const double> b);

}  // namespace firth::dsp
