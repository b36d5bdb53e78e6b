// The parts of the frequency response that are not public.
#pragma once

#include <span>
#include <vector>

#include "firth/response.hpp"

namespace firth::dsp {

/// The magnitude of frequency_response().
struct GainCurve {
  double step = 0;
  std::vector<double> gains;
};

[[nodiscard]] GainCurve gain_curve(std::span<const double> taps, double rate);

/// In samples, on the grid of gain_curve(). It means nothing where the gain is near 0.
[[nodiscard]] std::vector<double> group_delays(std::span<const double> taps);

/// The magnitude of the tap that is furthest from 0.
[[nodiscard]] double largest_tap(std::span<const double> taps);

/// Whether the taps are symmetric or antisymmetric, to the digits that taps files usually keep.
[[nodiscard]] bool is_mirrored(std::span<const double> taps);

/// The centre of the taps' energy, in samples: by Parseval's theorem, their group delay averaged
/// over what they pass. It is 0 if they all are.
[[nodiscard]] double energy_centre(std::span<const double> taps);

/// A gain in dB, no lower than −300, where float64 ends.
[[nodiscard]] double decibels(double gain);

}  // namespace firth::dsp
