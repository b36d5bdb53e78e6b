#pragma once

#include <cstddef>

#include "dsp/chain/stage.hpp"

namespace firth::dsp {

/// Draws a line across each run of up to `longest` samples that are not finite. A run at an end of
/// the signal takes the nearest value. It holds back `longest` frames, and runs on the CPU alone.
[[nodiscard]] StagePointer make_fill_stage(std::size_t channels, std::size_t longest);

}  // namespace firth::dsp
