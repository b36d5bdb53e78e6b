// The analogue low-passes from which recursive filters are made. Each has its cut-off at 1 radian a
// second, where SciPy's iirfilter puts it.
#pragma once

#include <cstddef>

#include "dsp/design/poles_and_zeros.hpp"

namespace firth::dsp {

/// dc_gain · Π (1 − s / zero) / Π (1 − s / pole). It has no more zeros than poles.
struct AnalogueLowpass {
  Roots zeros{};
  Roots poles{};
  double dc_gain = 1;
};

/// It is 3 dB down at the cut-off.
[[nodiscard]] AnalogueLowpass butterworth_lowpass(std::size_t order);

/// Far above the cut-off, it has the gain of a Butterworth filter.
[[nodiscard]] AnalogueLowpass bessel_lowpass(std::size_t order);

/// The cut-off ends the pass band.
[[nodiscard]] AnalogueLowpass chebyshev1_lowpass(std::size_t order, double ripple_db);

/// The cut-off starts the stop band.
[[nodiscard]] AnalogueLowpass chebyshev2_lowpass(std::size_t order, double attenuation_db);

/// The cut-off ends the pass band. The attenuation is greater than the ripple.
[[nodiscard]] AnalogueLowpass elliptic_lowpass(std::size_t order, double ripple_db,
                                               double attenuation_db);

}  // namespace firth::dsp
