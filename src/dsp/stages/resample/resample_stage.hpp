#pragma once

#include <cstddef>

#include "base/rates.hpp"
#include "dsp/chain/stage.hpp"

namespace firth::dsp {

/// Gives ceil(n · up / down) frames, with no delay. Its state is its recent input.
[[nodiscard]] StagePointer make_resample_stage(std::size_t channels, Ratio ratio, Pad pad);

}  // namespace firth::dsp
