#include "dsp/stages/windows/power_spectrum.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <cstdint>
#include <functional>
#include <numbers>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "dsp/design/fourier.hpp"

namespace firth::dsp {
namespace {

// Eigen's time for each sample grows with the prime factors of the size. Past this one, two
// transforms of a larger power of two are quicker.
constexpr std::size_t largest_quick_factor = 31;

bool has_only_quick_factors(std::size_t size) {
  for (std::size_t factor = 2; factor <= largest_quick_factor; ++factor) {
    while (size % factor == 0) size /= factor;
  }
  return size == 1;
}

}  // namespace

// Other sizes use Bluestein's method: the signal is multiplied by a chirp, and convolved with its
// conjugate. The last multiplication changes no magnitude, and is left out.
struct PowerSpectrum::State {
  Eigen::FFT<double> fft{{}, Eigen::FFT<double>::HalfSpectrum};
  std::vector<double> signal;
  HalfSpectrum bins;

  std::vector<std::complex<double>> chirp;   // Empty if the size is a quick one.
  std::vector<std::complex<double>> kernel;  // The transform of its conjugate.
  std::vector<std::complex<double>> product;

  void make_chirp() {
    const std::size_t size = signal.size();
    const std::size_t padded = std::bit_ceil(size + (size / 2));
    bins.assign(padded, 0);
    for (std::uint64_t i = 0; i < size; ++i) {
      const double half_turns = static_cast<double>(i * i % (2 * size)) / static_cast<double>(size);
      chirp.push_back(std::polar(1.0, -std::numbers::pi * half_turns));
      bins[(padded - i) % padded] = std::conj(chirp.back());
      if (i <= size / 2) bins[i] = std::conj(chirp.back());
    }
    kernel.resize(padded);
    product.resize(padded);
    fft.fwd(kernel.data(), bins.data(), static_cast<Eigen::Index>(padded));
  }

  void transform_by_chirp() {
    const auto padded = static_cast<Eigen::Index>(bins.size());
    std::fill(std::ranges::transform(signal, chirp, bins.begin(), std::multiplies()).out,
              bins.end(), 0.0);
    fft.fwd(product.data(), bins.data(), padded);
    std::ranges::transform(product, kernel, product.begin(), std::multiplies());
    fft.inv(bins.data(), product.data(), padded);
  }
};

PowerSpectrum::PowerSpectrum(std::size_t size) : state_(std::make_unique<State>()) {
  state_->signal.resize(size);
  state_->bins.resize((size / 2) + 1);
  if (!has_only_quick_factors(size)) state_->make_chirp();
  transform();  // Eigen makes its tables on first use.
}

PowerSpectrum::~PowerSpectrum() = default;

std::span<double> PowerSpectrum::signal() noexcept {
  return state_->signal;
}

void PowerSpectrum::transform() {
  State& state = *state_;
  if (!state.chirp.empty()) return state.transform_by_chirp();
  state.fft.fwd(state.bins.data(), state.signal.data(),
                static_cast<Eigen::Index>(state.signal.size()));
}

double PowerSpectrum::sum(std::size_t first, std::size_t end) const noexcept {
  double total = 0;
  for (; first < end; ++first) {
    const std::complex<double> bin = state_->bins[first];
    total += (bin.real() * bin.real()) + (bin.imag() * bin.imag());
  }
  return total;
}

}  // namespace firth::dsp
