#include "dsp/design/fourier.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

namespace firth::dsp {
namespace {

/// a·b, without the checks for infinities that make operator* a library call.
std::complex<double> times(std::complex<double> a, std::complex<double> b) noexcept {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

std::vector<std::complex<double>> roots_of_unity(std::size_t count, std::size_t period) {
  std::vector<std::complex<double>> roots(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double turns = static_cast<double>(i) / static_cast<double>(period);
    roots[i] = std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return roots;
}

void undo_bit_reversal(std::span<std::complex<double>> points) noexcept {
  for (std::size_t i = 1, reversed = 0; i < points.size(); ++i) {
    std::size_t bit = points.size() / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(points[i], points[reversed]);
  }
}

}  // namespace

RealFourier::RealFourier(std::size_t size) : size_(size), fine_bits_(std::countr_zero(size) / 2) {
  coarse_roots_ = roots_of_unity((size / 2) >> fine_bits_, size >> fine_bits_);
  fine_roots_ = roots_of_unity(std::size_t{1} << fine_bits_, size);
}

std::complex<double> RealFourier::root(std::size_t index) const noexcept {
  return times(coarse_roots_[index >> fine_bits_], fine_roots_[index & (fine_roots_.size() - 1)]);
}

// Decimation in frequency, depth first, so that all but the first few levels run in the cache.
void RealFourier::butterflies(std::span<std::complex<double>> points) const noexcept {
  const std::size_t half = points.size() / 2;
  const std::size_t step = size_ >> std::countr_zero(points.size());
  for (std::size_t i = 0; i < half; ++i) {
    const std::complex<double> difference = points[i] - points[half + i];
    points[i] += points[half + i];
    points[half + i] = times(difference, root(i * step));
  }
  if (half == 1) return;
  butterflies(points.first(half));
  butterflies(points.last(half));
}

void RealFourier::transform(std::span<std::complex<double>> points) const noexcept {
  butterflies(points);
  undo_bit_reversal(points);
}

// Even samples ride in the real parts of a transform of half the size, and odd samples in the
// imaginary parts. This turns that transform into the whole signal's and, applied to the conjugate,
// turns it back.
void RealFourier::untangle(std::span<std::complex<double>> bins) const noexcept {
  const std::size_t half = size_ / 2;
  for (std::size_t k = 0; k <= half / 2; ++k) {
    const std::complex<double> mirror = std::conj(bins[half - k]);
    const std::complex<double> even = (bins[k] + mirror) / 2.0;
    const std::complex<double> odd = times(times(bins[k] - mirror, {0, -0.5}), root(k));
    bins[k] = even + odd;
    bins[half - k] = std::conj(even - odd);
  }
}

HalfSpectrum RealFourier::forward(std::span<const double> signal) const {
  const std::size_t half = size_ / 2;
  HalfSpectrum bins(half + 1);
  for (std::size_t i = 0; i < signal.size(); i += 2) {
    bins[i / 2] = {signal[i], i + 1 < signal.size() ? signal[i + 1] : 0};
  }
  transform(std::span(bins).first(half));
  bins[half] = bins[0];
  untangle(bins);
  return bins;
}

std::vector<double> RealFourier::inverse(HalfSpectrum spectrum, std::size_t count) const {
  const std::size_t half = size_ / 2;
  for (std::complex<double>& bin : spectrum) bin = std::conj(bin) / static_cast<double>(half);
  untangle(spectrum);
  transform(std::span(spectrum).first(half));
  std::vector<double> signal(count);
  for (std::size_t i = 0; i < count; ++i) {
    signal[i] = i % 2 == 0 ? spectrum[i / 2].real() : -spectrum[i / 2].imag();
  }
  return signal;
}

std::vector<double> convolve(std::span<const double> a, std::span<const double> b) {
  if (a.size() < b.size()) std::swap(a, b);
  const std::size_t length = a.size() + b.size() - 1;

  constexpr std::size_t longest_direct = 256;
  if (b.size() <= longest_direct) {
    std::vector<double> result(length);
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t k = 0; k < b.size(); ++k) result[i + k] += a[i] * b[k];
    }
    return result;
  }

  const RealFourier fourier(std::bit_ceil(length));
  HalfSpectrum product = fourier.forward(a);
  std::ranges::transform(product, fourier.forward(b), product.begin(), times);
  return fourier.inverse(std::move(product), length);
}

}  // namespace firth::dsp
