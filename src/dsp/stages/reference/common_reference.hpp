#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dsp/stages/frames/frame_stage.hpp"
#include "firth/reference.hpp"

namespace firth::dsp {

/// Takes the median or mean of each group of channels off the channels of that group. No channel is
/// in two groups, and one that is in none stays as it is. `gains` has, for each channel, what its
/// step is worth; those in groups are finite and not 0.
[[nodiscard]] FrameOperationPointer make_common_reference(
    Statistic statistic, const std::vector<std::vector<std::size_t>>& groups,
    std::span<const double> gains);

}  // namespace firth::dsp
