// The homomorphic method: the phase of a minimum-phase filter is the Hilbert transform of the
// logarithm of its gain, which is found by making the cepstrum causal.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "dsp/design/fourier.hpp"
#include "dsp/design/parts.hpp"
#include "firth/design.hpp"

namespace firth {
namespace {

/// The cepstrum never ends, so the finer the grid the better. Past 2¹⁹ points it is thinned to save
/// time and memory, but not below 4 points a tap, which is still good to 0.01 dB.
std::size_t cepstrum_size(std::size_t length) {
  return std::bit_ceil(std::max(4 * length, std::min(256 * length, std::size_t{1} << 19U)));
}

/// Replaces each bin by the logarithm of its gain.
///
/// Stop bands are full of zeros, and a bin that happens to hit one would outweigh all the others.
/// Giving it 1/2π of its neighbours' gain makes the sum over bins equal the integral across a zero.
void take_log_gain(dsp::HalfSpectrum& bins) {
  double peak = 0;
  for (std::complex<double>& bin : bins) {
    bin = std::abs(bin);
    peak = std::max(peak, bin.real());
  }
  const double rounding_noise = 1e-14 * peak;
  double before = bins[1].real();
  for (std::size_t k = 0; k < bins.size(); ++k) {
    const double gain = bins[k].real();
    const double after = k + 1 < bins.size() ? bins[k + 1].real() : before;
    bins[k] = std::log(std::max({gain, (before + after) / (4 * std::numbers::pi), rounding_noise}));
    before = gain;
  }
}

/// Transforms the causal part of the cepstrum of `taps`.
dsp::HalfSpectrum minimum_phase_logarithm(std::span<const double> taps,
                                          const dsp::RealFourier& fourier) {
  dsp::HalfSpectrum bins = fourier.forward(taps);
  take_log_gain(bins);
  const std::size_t half = fourier.size() / 2;
  std::vector<double> cepstrum = fourier.inverse(bins, half + 1);
  for (std::size_t i = 1; i < half; ++i) cepstrum[i] *= 2;
  return fourier.forward(cepstrum);
}

std::vector<double> minimum_phase_filter(std::span<const double> taps,
                                         const dsp::RealFourier& fourier) {
  if (std::ranges::all_of(taps, [](double tap) { return tap == 0; })) {
    return {taps.begin(), taps.end()};
  }
  dsp::HalfSpectrum bins = minimum_phase_logarithm(taps, fourier);
  for (std::complex<double>& bin : bins) bin = std::exp(bin);
  std::vector<double> result = fourier.inverse(bins, taps.size());
  // A high-pass must still remove an offset that is thousands of times the signal.
  dsp::set_dc_gain(result, std::abs(std::accumulate(taps.begin(), taps.end(), 0.0)));
  return result;
}

}  // namespace

Taps minimum_phase(const Taps& taps) {
  const dsp::RealFourier fourier(cepstrum_size(taps.length()));
  std::vector<double> all;
  for (std::size_t i = 0; i < taps.filters(); ++i) {
    const std::vector<double> filter = minimum_phase_filter(taps.filter(i), fourier);
    all.insert(all.end(), filter.begin(), filter.end());
  }
  return Taps::per_channel(std::move(all), taps.filters());
}

}  // namespace firth
