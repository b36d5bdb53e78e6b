// The response of a digital Butterworth filter run forward and backward, as an FIR filter.
#pragma once

#include <cstddef>
#include <vector>

#include "dsp/design/parts.hpp"

namespace firth::dsp {

inline constexpr std::size_t default_butterworth_order = 5;

/// `part` has one or two cut-offs. `order` is that of the low-pass prototype, as in SciPy's butter.
[[nodiscard]] std::vector<double> butterworth_taps(const Part& part, double rate,
                                                   std::size_t order);

/// A Butterworth filter has no sharp edges to its bands. These lie an octave to either side of the
/// prototype's cut-off.
[[nodiscard]] std::vector<Edge> butterworth_edges(const Part& part, double rate);

}  // namespace firth::dsp
