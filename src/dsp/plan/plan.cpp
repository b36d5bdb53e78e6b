#include "dsp/plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/option_name.hpp"
#include "firth/error.hpp"

namespace firth {
namespace dsp {

// The table of stages, in the order in which a step's options act. Each is defined in its own
// folder.
extern const StageKind fir_kind;
extern const StageKind reference_kind;

namespace {

constexpr std::array stage_table{&fir_kind, &reference_kind};

void plan_step(StepPlanner planner) {
  const Step& step = planner.step;
  validate(step);
  const std::vector<Channel>& channels = planner.stream.channels();
  const ChannelList picked = find_channels(channels, step.pick, planner.plan.warnings);
  const ChannelList skipped = find_channels(channels, step.skip, planner.plan.warnings);
  planner.selected = channels_to_filter(channels, picked, skipped);
  for (const StageKind* kind : stage_table) {
    if (kind->is_asked_for(step)) kind->plan(planner);
  }
}

}  // namespace

ChainPlan plan_chain(std::span<const Step> steps, std::vector<Channel> channels,
                     const PlanOptions& options) {
  ChainPlan plan{.lost_changes = std::make_shared<LostChanges>(channels.size())};
  ChainBuilder stream(std::move(channels));
  for (std::size_t number = 0; number < steps.size(); ++number) {
    const auto in_step = [&](const Error& error) {
      return steps.size() == 1 ? unspelt_message(error)
                               : fmt::format("step {}: {}", number + 1, unspelt_message(error));
    };
    try {
      plan_step({steps[number], number, options, stream, {}, plan});
    } catch (const RateTooLow& error) {
      throw RateTooLow(in_step(error));
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(in_step(error));
    }
  }
  plan.channels = stream.channels();
  plan.provenance = stream.provenance();
  plan.branches = stream.branches();
  return plan;
}

}  // namespace dsp

void validate(const Step& step) {
  for (const dsp::StageKind* kind : dsp::stage_table) kind->validate(step);
  if (std::ranges::none_of(dsp::stage_table,
                           [&](const dsp::StageKind* kind) { return kind->is_asked_for(step); })) {
    throw InvalidArgument(fmt::format("there is nothing to do; give a filter, as in {} or {}",
                                      option_name("band", "1 40"), option_name("taps", "FILE")));
  }
}

}  // namespace firth
