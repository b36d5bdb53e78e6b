#pragma once

#include <cstddef>
#include <vector>

#include "dsp/stages/windows/window_stage.hpp"
#include "firth/step.hpp"

namespace firth::dsp {

/// What `model` makes of each window of channels that have these gains. It is first given a window
/// of zeros, to count its outputs, and whatever it throws then comes out of this.
[[nodiscard]] WindowFeatures model_outputs(const WindowModel& model, std::vector<double> gains,
                                           std::size_t window_frames);

}  // namespace firth::dsp
