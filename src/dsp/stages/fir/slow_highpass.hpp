// A slow high-pass needs a long history, which takes far less memory after a large fall in rate. So
// it is taken out of a step's design, and run once the step has decimated or resampled.
#pragma once

#include "dsp/plan/plan.hpp"

namespace firth::dsp {

/// Moves the high-pass of a zero-phase `design` for `group` to the planner's slow high-passes, if
/// it is one.
void put_off_slow_highpass(StepPlanner& planner, const ChannelList& group, DesignOptions& design);

}  // namespace firth::dsp
