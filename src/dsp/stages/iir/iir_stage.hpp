#pragma once

#include <cstddef>

#include "dsp/chain/stage.hpp"
#include "dsp/stages/iir/recursion.hpp"

namespace firth::dsp {

/// Its state is that of the forward pass, and the input that it has had to look ahead to.
[[nodiscard]] StagePointer make_iir_stage(std::size_t channels, IirFilter filter);

}  // namespace firth::dsp
