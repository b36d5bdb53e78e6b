// The window method: an ideal response, cut to length by a window.
#pragma once

#include <cstddef>
#include <vector>

#include "firth/design.hpp"

namespace firth::dsp {

/// The taps that fractional_delay() adds at each end, and so the samples by which it delays a
/// causal filter.
inline constexpr std::size_t interpolator_reach = 32;

/// sin(πx) / πx, which is exactly 0 at every whole x but 0.
[[nodiscard]] double sinc(double x);

/// A window's value at `position`, which is −1 at its first tap and 1 at its last.
[[nodiscard]] double window_at(Window window, double position);
[[nodiscard]] double kaiser_window_at(double beta, double position);

/// The shape of the Kaiser window whose stop band lies this far down.
[[nodiscard]] double kaiser_beta(double attenuation_db);

/// A low-pass with a gain of 1 at 0 Hz. `cutoff` is a fraction of the Nyquist frequency.
[[nodiscard]] std::vector<double> sinc_lowpass(double cutoff, std::size_t length, Window window);

}  // namespace firth::dsp
