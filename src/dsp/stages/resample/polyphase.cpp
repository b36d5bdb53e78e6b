#include "dsp/stages/resample/polyphase.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "dsp/design/sinc.hpp"

namespace firth::dsp {
namespace {

// SciPy's defaults. The sinc is cut at the lower of the two Nyquist frequencies.
constexpr std::size_t zero_crossings_per_side = 10;
constexpr double resampling_kaiser_beta = 5;

}  // namespace

// Distances count in steps of the rate `up` times the input's, where inputs and outputs both lie.
Polyphase::Polyphase(Ratio its_ratio)
    : ratio(its_ratio),
      reach(divide_up(zero_crossings_per_side * std::max(ratio.up, ratio.down), ratio.up)),
      taps(ratio.up * length()) {
  const auto period = static_cast<double>(std::max(ratio.up, ratio.down));
  const double half_width = zero_crossings_per_side * period;
  for (std::size_t row = 0; row < ratio.up; ++row) {
    const std::span<double> own = std::span(taps).subspan(row * length(), length());
    const auto to_oldest = static_cast<double>((row * ratio.down % ratio.up) + (reach * ratio.up));
    for (std::size_t tap = 0; tap < own.size(); ++tap) {
      const double distance = to_oldest - static_cast<double>(tap * ratio.up);
      if (std::abs(distance) > half_width) continue;
      own[tap] =
          sinc(distance / period) * kaiser_window_at(resampling_kaiser_beta, distance / half_width);
    }
    const double sum = std::accumulate(own.begin(), own.end(), 0.0);
    for (double& tap : own) tap /= sum;
  }
}

}  // namespace firth::dsp
