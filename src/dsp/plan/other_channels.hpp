#pragma once

#include <functional>
#include <vector>

#include "dsp/plan/plan.hpp"

namespace firth::dsp {

/// Makes the stage that changes the rate of some signals, which share one, without aliasing.
using MakeRateChange = std::function<StagePointer(const ChannelList& signals)>;

/// A change of rate takes every channel, so this gives the parts for `others`: those that the step
/// does not take, which share a rate. Signals go through `anti_aliased`, triggers keep their
/// changes, and levels and counters hold their nearest sample. Text is left as it is.
[[nodiscard]] std::vector<ChainBuilder::Part> rate_change_of_others(
    StepPlanner& planner, const ChannelList& others, Ratio ratio,
    const MakeRateChange& anti_aliased);

}  // namespace firth::dsp
