#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/aligned_buffer.hpp"
#include "dsp/design/fourier.hpp"
#include "dsp/design/parts.hpp"
#include "dsp/design/sinc.hpp"
#include "firth/design.hpp"

namespace firth {
namespace {

// With this, the interpolator's transition takes up the last tenth below the Nyquist frequency.
constexpr double interpolator_attenuation_db = 100;

/// A Kaiser-windowed sinc that is centred `delay` samples after its middle tap.
std::vector<double> interpolator(double delay) {
  const double beta = dsp::kaiser_beta(interpolator_attenuation_db);
  constexpr auto reach = static_cast<double>(dsp::interpolator_reach);
  std::vector<double> taps((2 * dsp::interpolator_reach) + 1);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const double time = static_cast<double>(i) - reach - delay;
    if (std::abs(time) > reach) continue;
    taps[i] = dsp::sinc(time) * dsp::kaiser_window_at(beta, time / reach);
  }
  const double gain = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= gain;
  return taps;
}

void check_delays(const Taps& taps, std::span<const double> delays) {
  if (delays.empty() || (taps.filters() != 1 && taps.filters() != delays.size())) {
    throw InvalidArgument(fmt::format("{} delays do not suit {} filters; give one for each channel",
                                      delays.size(), taps.filters()));
  }
  for (std::size_t channel = 0; channel < delays.size(); ++channel) {
    if (std::abs(delays[channel]) <= 1) continue;
    throw InvalidArgument(fmt::format("the delay of channel {} is {:g} samples, not from -1 to 1",
                                      channel, delays[channel]));
  }
}

}  // namespace

Taps fractional_delay(const Taps& taps, std::span<const double> delays) {
  check_delays(taps, delays);
  const std::size_t length =
      dsp::checked_length(static_cast<double>(taps.length() + (2 * dsp::interpolator_reach)));
  require_memory(length * delays.size() * sizeof(double), "a filter for each channel");
  std::vector<double> all(length * delays.size());

  // A probe has hundreds of channels but a dozen delays, so each pairing is worked out once.
  std::map<std::pair<std::size_t, double>, const double*> known;
  for (std::size_t channel = 0; channel < delays.size(); ++channel) {
    const std::size_t filter = taps.filters() == 1 ? 0 : channel;
    double* const place = &all[channel * length];
    const auto [entry, is_new] = known.try_emplace({filter, delays[channel]}, place);
    if (is_new) {
      std::ranges::copy(dsp::convolve(taps.filter(filter), interpolator(delays[channel])), place);
    } else {
      std::copy_n(entry->second, length, place);
    }
  }
  return Taps::per_channel(std::move(all), delays.size());
}

}  // namespace firth
