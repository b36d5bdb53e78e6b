#include "dsp/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "dsp/plan/context.hpp"
#include "firth/error.hpp"

namespace firth {
namespace dsp {

// The table of stages, in the order in which a step's options act. Each is defined in its own
// folder.
extern const StageKind fill_kind;
extern const StageKind fir_kind;
extern const StageKind resample_kind;
extern const StageKind slow_highpass_kind;
extern const StageKind interpolate_kind;
extern const StageKind reference_kind;
extern const StageKind bipolar_kind;
extern const StageKind destripe_kind;
extern const StageKind whiten_kind;
extern const StageKind matrix_kind;
extern const StageKind gain_kind;
extern const StageKind envelope_kind;
extern const StageKind windows_kind;

namespace {

constexpr std::array stage_table{
    &fill_kind,      &fir_kind,      &resample_kind, &slow_highpass_kind, &interpolate_kind,
    &reference_kind, &bipolar_kind,  &destripe_kind, &whiten_kind,        &matrix_kind,
    &gain_kind,      &envelope_kind, &windows_kind};

// The step as a whole is described by the channel that it has done most to, at the highest rate.
void close_step(StepPlanner& planner) {
  ChainBuilder& stream = planner.stream;
  const std::size_t fullest = std::ranges::max(planner.selected, {}, [&](std::size_t index) {
    const Provenance& done = stream.provenance(index);
    return std::pair(done.phrases.size(), done.frames_per_record.value());
  });
  const auto line_of = [](const Provenance& done) {
    return fmt::to_string(fmt::join(done.phrases, ", "));
  };
  const std::string line = line_of(stream.provenance(fullest));
  planner.plan.steps.push_back(line.empty() ? "no change" : line);
  for (std::size_t index = 0; index < stream.channels().size(); ++index) {
    Provenance& done = stream.provenance(index);
    if (!done.phrases.empty()) done.history.push_back(line_of(done));
    done.phrases.clear();
  }
}

void plan_step(StepPlanner planner, std::size_t& picks) {
  const Step& step = planner.step;
  validate(step);
  const std::vector<Channel>& channels = planner.stream.channels();
  const ChannelList picked = find_channels(channels, step.pick, planner.plan.warnings);
  const ChannelList skipped = find_channels(channels, step.skip, planner.plan.warnings);
  planner.selected = channels_to_filter(channels, picked, skipped);
  for (const std::size_t index : planner.selected) {
    std::optional<std::size_t>& turn = planner.stream.provenance(index).picked_as;
    if (!picked.empty() && !turn) turn = picks++;
  }
  for (const StageKind* kind : stage_table) {
    if (kind->is_asked_for(step)) kind->plan(planner);
  }
  close_step(planner);
}

}  // namespace

ChainPlan plan_chain(std::span<const Step> steps, std::vector<Channel> channels,
                     const PlanOptions& options) {
  ChainPlan plan{.lost_changes = std::make_shared<LostChanges>(channels.size())};
  ChainBuilder stream(std::move(channels));
  std::size_t picks = 0;
  for (std::size_t number = 0; number < steps.size(); ++number) {
    with_context(step_context(number, steps.size()),
                 [&] { plan_step({steps[number], number, options, stream, {}, plan}, picks); });
  }
  plan.channels = stream.channels();
  plan.provenance = stream.provenance();
  plan.branches = stream.branches();
  return plan;
}

std::optional<std::string> length_warning(std::span<const PlannedFilter> filters,
                                          std::uint64_t records, std::string_view what) {
  for (const PlannedFilter& filter : filters) {
    const std::uint64_t frames = filter.frames_per_record.ceiling_of(records);
    const std::size_t length = filter.sections ? filter.length : filter.taps.length();
    if (filter.phase == Phase::causal || frames >= length) continue;
    return fmt::format(
        "the filter's {} {} are longer than the {} frames of the {}, so padding distorts the "
        "result",
        with_commas(length), filter.sections ? "frames of reach" : "taps", with_commas(frames),
        what);
  }
  return std::nullopt;
}

std::string join_steps(const std::vector<std::string>& steps) {
  return fmt::to_string(fmt::join(steps, "; then "));
}

ChannelList StepPlanner::sources_of(const ChannelList& channels) const {
  ChannelList sources;
  for (const std::size_t index : channels) {
    if (const auto source = stream.provenance(index).source) sources.push_back(*source);
  }
  return sources;
}

void StepPlanner::record(const ChannelList& channels, const std::string& phrase,
                         std::string clause) {
  for (const std::size_t index : channels) {
    stream.provenance(index).is_computed = true;
    stream.provenance(index).phrases.push_back(phrase);
  }
  plan.actions.push_back({number, sources_of(channels), stream.channels()[channels.front()].rate,
                          std::move(clause), plan.filters.size()});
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
