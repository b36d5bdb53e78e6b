// A step's recursive filter. The planner of its FIR filter calls this, since one design can have
// parts of both kinds.
#pragma once

#include "dsp/plan/plan.hpp"

namespace firth::dsp {

/// Throws InvalidArgument if a step's given sections do not go with its other options.
void validate_given_sections(const Step& step);

/// The stage for `group`, which is noted among the plan's filters. `filter` has the phase, and a
/// design whose parts are all recursive, unless the step gives its sections.
[[nodiscard]] StagePointer plan_recursive_filter(StepPlanner& planner, const ChannelList& group,
                                                 PlannedFilter filter);

}  // namespace firth::dsp
