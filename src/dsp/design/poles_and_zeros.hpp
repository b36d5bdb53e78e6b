// A filter as the roots of its numerator and denominator.
#pragma once

#include <array>
#include <complex>
#include <vector>

#include "firth/sections.hpp"

namespace firth::dsp {

/// All the roots of a real polynomial. A real one has an imaginary part of exactly 0.
using Roots = std::vector<std::complex<double>>;

/// gain · Π (1 − zero·z⁻¹) / Π (1 − pole·z⁻¹).
struct PolesAndZeros {
  Roots zeros;
  Roots poles;
  double gain = 1;
};

/// Gives each pair of poles its nearest zeros, as SciPy's zpk2sos does. The poles that are nearest
/// the unit circle come last, and the first section has the gain.
[[nodiscard]] std::vector<Section> paired_into_sections(const PolesAndZeros& filter);

/// These two are for a section whose a[0] is 1.
[[nodiscard]] bool is_stable(const Section& section) noexcept;
[[nodiscard]] std::array<std::complex<double>, 2> poles_of(const Section& section) noexcept;

}  // namespace firth::dsp
