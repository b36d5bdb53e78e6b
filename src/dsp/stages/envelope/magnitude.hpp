#pragma once

#include <vector>

#include "dsp/stages/frames/frame_stage.hpp"

namespace firth::dsp {

/// Takes the real parts of some channels and then their imaginary parts, and gives each channel's
/// magnitude times its sign. Where a gain is negative, a positive value is stored as a negative
/// one.
[[nodiscard]] FrameOperationPointer make_magnitude(std::vector<double> signs);

}  // namespace firth::dsp
