// Butterworth gain curves with no phase, as FIR filters.
#pragma once

#include <vector>

#include "dsp/design/parts.hpp"

namespace firth::dsp {

/// A digital Butterworth filter run forward and backward. `part` has one or two cut-offs, and its
/// order is that of the low-pass prototype, as in SciPy's butter.
[[nodiscard]] std::vector<double> butterworth_taps(const Part& part, double rate);

/// What CatGT multiplies a spectrum by: the gains of an analogue Butterworth high-pass and
/// low-pass, each applied once. `part` is a pass band.
[[nodiscard]] std::vector<double> catgt_taps(const Part& part, double rate);

/// These filters have no sharp edges to their bands, so the edges are put an octave to either side
/// of each cut-off: for butter, of the prototype's.
[[nodiscard]] std::vector<Edge> butterworth_edges(const Part& part, double rate);
[[nodiscard]] std::vector<Edge> catgt_edges(const Part& part);

}  // namespace firth::dsp
