#pragma once

#include <cstddef>
#include <span>

#include "dsp/design/poles_and_zeros.hpp"

namespace firth::dsp {

/// The first coefficient is that of the highest power, and is not 0. A multiple root comes out as a
/// cluster, but together the roots are those of a polynomial within rounding of this one.
[[nodiscard]] Roots polynomial_roots(std::span<const double> coefficients);

/// Those of the reverse Bessel polynomial of this degree.
[[nodiscard]] Roots bessel_roots(std::size_t degree);

}  // namespace firth::dsp
