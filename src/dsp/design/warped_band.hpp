#pragma once

#include <cmath>
#include <numbers>

#include "dsp/design/parts.hpp"

namespace firth::dsp {

/// The cut-offs of a part as its analogue filter has them, which the bilinear transform warps:
/// tan(π·f / rate). One cut-off is a band that starts at 0 Hz.
[[nodiscard]] inline Band warped_band(const Part& part, double rate) {
  const auto warp = [rate](double hertz) { return std::tan(std::numbers::pi * hertz / rate); };
  return {part.cutoffs.size() == 2 ? warp(part.cutoffs.front()) : 0, warp(part.cutoffs.back())};
}

}  // namespace firth::dsp
