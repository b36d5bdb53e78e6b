#include "dsp/design/sinc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "dsp/design/parts.hpp"

namespace firth::dsp {
namespace {

/// The modified Bessel function I₀, by its power series. Not every standard library has it.
double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-17 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

/// Where the gain is made exactly 1: at 0 Hz or Nyquist if the band has it, else in its middle.
double unit_gain_frequency(Band band) {
  if (band.low == 0) return 0;
  return band.high == 1 ? 1 : (band.low + band.high) / 2;
}

/// `pass` is in fractions of the Nyquist frequency.
std::vector<double> sinc_filter(const std::vector<Band>& pass, std::size_t length,
                                const std::function<double(double position)>& window) {
  const double middle = static_cast<double>(length - 1) / 2;
  const double unit_gain_at = unit_gain_frequency(pass[0]);
  std::vector<double> taps(length);
  double gain = 0;
  for (std::size_t i = 0; 2 * i < length; ++i) {
    const double time = middle - static_cast<double>(i);
    double ideal = 0;
    for (const auto [low, high] : pass)
      ideal += (high * sinc(high * time)) - (low * sinc(low * time));
    taps[i] = taps[length - 1 - i] = ideal * window(time == 0 ? 0 : time / middle);
    gain += (time == 0 ? 1 : 2) * taps[i] * std::cos(std::numbers::pi * unit_gain_at * time);
  }
  for (double& tap : taps) tap /= gain;
  return taps;
}

/// Checks the user's pass bands, and gives them in fractions of the Nyquist frequency.
std::vector<Band> normalised_bands(double rate, std::vector<Band> pass) {
  check_rate(rate);
  if (pass.empty()) throw InvalidArgument("a filter needs at least one pass band");
  const double nyquist = rate / 2;
  for (std::size_t i = 0; i < pass.size(); ++i) {
    const auto [low, high] = pass[i];
    const bool follows = i == 0 ? low >= 0 : low > pass[i - 1].high;
    if (!follows || !(low < high)) {
      throw InvalidArgument(fmt::format(
          "the pass band from {:g} to {:g} Hz is out of order: edges must rise from 0 Hz", low,
          high));
    }
    if (high > nyquist) {
      throw RateTooLow(
          fmt::format("the edge at {:g} Hz is past the Nyquist frequency, {:g} Hz", high, nyquist));
    }
  }
  for (Band& band : pass) band = {band.low / nyquist, band.high / nyquist};
  return pass;
}

}  // namespace

double sinc(double x) {
  if (x == 0) return 1;
  return x == std::floor(x) ? 0 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double window_at(Window window, double position) {
  const double angle = std::numbers::pi * position;
  if (window == Window::hamming) return 0.54 + (0.46 * std::cos(angle));
  if (window == Window::hann) return 0.5 + (0.5 * std::cos(angle));
  return 0.42 + (0.5 * std::cos(angle)) + (0.08 * std::cos(2 * angle));
}

double kaiser_window_at(double beta, double position) {
  return bessel_i0(beta * std::sqrt(1 - (position * position))) / bessel_i0(beta);
}

// This and the length in kaiser() are Kaiser's empirical formulas.
double kaiser_beta(double attenuation_db) {
  if (attenuation_db > 50) return 0.1102 * (attenuation_db - 8.7);
  const double excess = std::max(attenuation_db - 21, 0.0);
  return (0.5842 * std::pow(excess, 0.4)) + (0.07886 * excess);
}

std::vector<double> sinc_lowpass(double cutoff, std::size_t length, Window window) {
  return sinc_filter({{0, cutoff}}, length, std::bind_front(window_at, window));
}

}  // namespace firth::dsp

namespace firth {

Taps windowed_sinc(double rate, const std::vector<Band>& pass, std::size_t length, Window window) {
  const std::vector<Band> bands = dsp::normalised_bands(rate, pass);
  if (length < 3) {
    throw InvalidArgument(fmt::format("a windowed sinc needs at least 3 taps, not {}", length));
  }
  if (length % 2 == 0 && bands.back().high == 1) {
    throw InvalidArgument(
        fmt::format("{} taps cannot pass the Nyquist frequency; that takes an odd number", length));
  }
  return dsp::sinc_filter(bands, dsp::checked_length(static_cast<double>(length)),
                          std::bind_front(dsp::window_at, window));
}

Taps kaiser(double rate, const std::vector<Band>& pass, double transition, double attenuation_db) {
  const std::vector<Band> bands = dsp::normalised_bands(rate, pass);
  if (!(transition > 0 && transition <= rate / 2)) {
    throw InvalidArgument(
        fmt::format("the transition width must be above 0 and at most {:g} Hz, not {:g}", rate / 2,
                    transition));
  }
  // Below 8 dB the estimate of the length fails; past 300 dB float64 does.
  if (!(attenuation_db >= 8 && attenuation_db <= 300)) {
    throw InvalidArgument(
        fmt::format("the attenuation must be from 8 to 300 dB, not {:g}", attenuation_db));
  }
  const double radians = 2 * std::numbers::pi * transition / rate;
  const std::size_t length =
      dsp::checked_length(std::ceil(((attenuation_db - 7.95) / 2.285 / radians) + 1)) | 1U;
  return dsp::sinc_filter(bands, length,
                          std::bind_front(dsp::kaiser_window_at, dsp::kaiser_beta(attenuation_db)));
}

}  // namespace firth
