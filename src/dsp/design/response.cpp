#include "dsp/design/response.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "dsp/design/fourier.hpp"
#include "dsp/design/parts.hpp"

namespace firth {
namespace {

void check_response_arguments(std::span<const double> taps, double rate) {
  if (taps.empty()) throw InvalidArgument("a filter needs at least one tap");
  dsp::check_rate(rate);
}

/// A ripple is about rate / length wide. It gets 64 points while that is cheap, and never under 4.
std::size_t response_grid_size(std::size_t length) {
  return std::bit_ceil(std::max(4 * length, std::clamp<std::size_t>(64 * length, 8192, 1U << 18U)));
}

}  // namespace

FrequencyResponse frequency_response(std::span<const double> taps, double rate) {
  check_response_arguments(taps, rate);
  const dsp::RealFourier fourier(response_grid_size(taps.size()));
  return {rate / static_cast<double>(fourier.size()), fourier.forward(taps)};
}

std::complex<double> response_at(std::span<const double> taps, double rate, double frequency) {
  check_response_arguments(taps, rate);
  const auto rotation = [cycles = frequency / rate](std::size_t k) {
    return std::polar(1.0, -2 * std::numbers::pi * std::fmod(cycles * static_cast<double>(k), 1));
  };
  // Runs of taps share one table of rotations: few sines, and no error that builds up.
  std::vector<std::complex<double>> table(static_cast<std::size_t>(std::sqrt(taps.size())));
  for (std::size_t k = 0; k < table.size(); ++k) table[k] = rotation(k);
  std::complex<double> sum;
  for (std::size_t first = 0; first < taps.size(); first += table.size()) {
    const std::size_t count = std::min(table.size(), taps.size() - first);
    std::complex<double> run;
    for (std::size_t k = 0; k < count; ++k) run += taps[first + k] * table[k];
    sum += run * rotation(first);
  }
  return sum;
}

bool is_centred(std::span<const double> taps) {
  check_response_arguments(taps, 1);
  const double middle = static_cast<double>(taps.size() - 1) / 2;
  return dsp::is_mirrored(taps) || std::abs(dsp::energy_centre(taps) - middle) <= 0.5;
}

}  // namespace firth

namespace firth::dsp {

GainCurve gain_curve(std::span<const double> taps, double rate) {
  const FrequencyResponse response = frequency_response(taps, rate);
  GainCurve curve{response.step, std::vector<double>(response.gain.size())};
  std::ranges::transform(response.gain, curve.gains.begin(),
                         [](std::complex<double> gain) { return std::abs(gain); });
  return curve;
}

// The derivative of the phase is the real part of the transform of k·h[k] over that of h[k].
std::vector<double> group_delays(std::span<const double> taps) {
  std::vector<double> ramped(taps.size());
  for (std::size_t k = 0; k < taps.size(); ++k) ramped[k] = static_cast<double>(k) * taps[k];
  const HalfSpectrum above = frequency_response(ramped, 1).gain;
  const HalfSpectrum below = frequency_response(taps, 1).gain;
  std::vector<double> delays(below.size());
  for (std::size_t k = 0; k < delays.size(); ++k) delays[k] = (above[k] / below[k]).real();
  return delays;
}

double largest_tap(std::span<const double> taps) {
  const auto [lowest, highest] = std::ranges::minmax(taps);
  return std::max(-lowest, highest);
}

bool is_mirrored(std::span<const double> taps) {
  const double tolerance = 1e-6 * largest_tap(taps);
  const auto mirrors = [&](double sign) {
    return std::equal(taps.begin(), taps.end(), taps.rbegin(),
                      [&](double a, double b) { return std::abs(a - (sign * b)) <= tolerance; });
  };
  return mirrors(1) || mirrors(-1);
}

double energy_centre(std::span<const double> taps) {
  const double largest = largest_tap(taps);
  if (largest == 0) return 0;
  double energy = 0;
  double moment = 0;
  for (std::size_t k = 0; k < taps.size(); ++k) {
    const double share = (taps[k] / largest) * (taps[k] / largest);
    energy += share;
    moment += static_cast<double>(k) * share;
  }
  return moment / energy;
}

double decibels(double gain) {
  return 20 * std::log10(std::max(gain, 1e-15));
}

}  // namespace firth::dsp
