#include "dsp/stages/iir/plan.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/option_name.hpp"
#include "dsp/stages/iir/iir_stage.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

Pad recursive_pad(const Step& step, Phase phase) {
  if (phase != Phase::causal) return step.pad.value_or(Pad::reflect);
  return step.pad.value_or(step.iir ? Pad::zero : Pad::edge);
}

RunEnds run_ends_of(const PlannedFilter& filter) {
  if (filter.phase == Phase::filtfilt) return RunEnds::filtfilt;
  if (filter.pad == Pad::reflect) return RunEnds::reflect;
  return filter.pad == Pad::edge ? RunEnds::edge : RunEnds::zeros;
}

const Sections& given_sections(const StepPlanner& planner, std::optional<double> rate) {
  const Step& step = planner.step;
  require_one_rate(planner.stream, planner.selected, "a filter of given sections");
  if (rate && step.iir_rate && !is_same_rate(*step.iir_rate, *rate)) {
    throw InvalidArgument(
        fmt::format("the rate is {} Hz, but the recursive filter was designed for {} Hz", *rate,
                    *step.iir_rate));
  }
  return *step.iir;
}

}  // namespace

void validate_given_sections(const Step& step) {
  if (!step.iir) return;
  if (step.taps || step.design.has_cutoffs()) {
    throw InvalidArgument(fmt::format("give {} or {}, not both; another step can have the other",
                                      option_name("iir"),
                                      step.taps ? option_name("taps") : "cut-offs"));
  }
  if (step.design.minimum_phase) {
    throw InvalidArgument(fmt::format("{} is for FIR filters; {} runs a recursive one forward",
                                      option_name("phase", "minimum"),
                                      option_name("phase", "causal")));
  }
}

StagePointer plan_recursive_filter(StepPlanner& planner, const ChannelList& group,
                                   PlannedFilter filter) {
  filter.sections = planner.step.iir ? given_sections(planner, filter.rate)
                                     : design_sections(filter.rate.value(), filter.design);
  filter.pad = recursive_pad(planner.step, filter.phase);
  filter.has_minimum_phase = false;
  filter.decimate = 1;
  IirFilter run(*filter.sections,
                filter.phase == Phase::causal ? Passes::forward : Passes::forward_and_backward,
                run_ends_of(filter));
  filter.length = run.look_ahead;
  StagePointer stage = make_iir_stage(group.size(), std::move(run));
  filter.delay_of_sections = stage->delay();
  for (const std::size_t index : group) planner.stream.provenance(index).narrow_to(filter.design);
  planner.plan.filters.push_back(std::move(filter));
  return stage;
}

}  // namespace firth::dsp
