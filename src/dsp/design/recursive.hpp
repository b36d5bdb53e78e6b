// Recursive filters from cut-offs: an analogue low-pass is moved to the band, and then made digital
// by the bilinear transform.
#pragma once

#include <vector>

#include "dsp/design/parts.hpp"

namespace firth::dsp {

/// `part` has a recursive method, and lies below the Nyquist frequency.
[[nodiscard]] std::vector<Section> sections_of(const Part& part, double rate);

}  // namespace firth::dsp
