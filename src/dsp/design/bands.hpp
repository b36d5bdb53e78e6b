// Where a filter is meant to pass and to stop, which is where ripple and attenuation are measured.
#pragma once

#include <vector>

#include "dsp/design/parts.hpp"
#include "dsp/design/response.hpp"

namespace firth::dsp {

/// Each list rises, and its bands are apart. A band may be a single frequency.
struct Bands {
  std::vector<Band> pass;
  std::vector<Band> stop;
};

/// The transitions of a part, rising.
[[nodiscard]] std::vector<Edge> edges_of(const Part& part, double rate);

/// What every part of the design passes, and what any part stops.
[[nodiscard]] Bands designed_bands(double rate, const DesignOptions& options);

/// For taps of unknown intent: each stretch above `threshold` from its first to its last peak, and
/// each stretch below it from its first to its last trough.
[[nodiscard]] Bands apparent_bands(const GainCurve& curve, double threshold);

}  // namespace firth::dsp
