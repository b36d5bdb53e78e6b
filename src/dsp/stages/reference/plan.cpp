// A step's reference.
#include <fmt/core.h>

#include <cmath>
#include <unordered_set>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "dsp/plan/plan.hpp"
#include "dsp/stages/reference/common_reference.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

bool asks_for_reference(const Step& step) {
  return step.reference.has_value();
}

void validate_reference(const Step& /*step*/) {}

void check_members(const std::vector<Channel>& channels, const ChannelList& members) {
  if (members.size() < 2) {
    throw InvalidArgument(
        fmt::format("a reference needs 2 or more channels, and would have {}; choose them with {}",
                    members.empty() ? "no good one" : "only " + list_names(channels, members),
                    option_name("pick")));
  }
  const Channel& first = channels[members.front()];
  const std::string unit = plain_unit(first.unit);
  for (const std::size_t index : members) {
    const Channel& channel = channels[index];
    if (!std::isnormal(channel.gain)) {
      throw InvalidArgument(
          fmt::format("the gain of channel '{}' is {}; it must be finite and not 0", channel.name,
                      channel.gain));
    }
    if (plain_unit(channel.unit) == unit) continue;
    throw InvalidArgument(fmt::format(
        "a reference needs one unit, but '{}' is in '{}' and '{}' in '{}'; use {} or {}",
        first.name, first.unit, channel.name, channel.unit, option_name("pick"),
        option_name("skip")));
  }
}

void plan_reference(StepPlanner& planner) {
  ChainBuilder& stream = planner.stream;
  const Statistic statistic = *planner.step.reference;
  const ChannelList members = planner.step.pick.empty()
                                  ? channels_to_reference(stream.channels(), planner.selected)
                                  : planner.selected;
  require_one_rate(stream, members, "a reference");
  check_members(stream.channels(), members);

  const std::unordered_set<std::size_t> is_member(members.begin(), members.end());
  const ChannelList path = stream.join(members, "a reference");
  ChannelList group;
  std::vector<double> gains;
  for (const std::size_t index : path) {
    if (is_member.contains(index)) group.push_back(gains.size());
    gains.push_back(stream.channels()[index].gain);
  }
  stream.append(
      {{path, make_frame_stage(path.size(), {make_common_reference(statistic, {group}, gains)})}});

  for (const std::size_t index : members) stream.provenance(index).is_referenced = true;
  const std::string_view name = statistic == Statistic::median ? "median" : "mean";
  planner.record(members, fmt::format("{} reference", name),
                 fmt::format("re-referenced to the common {} of {} channels", name,
                             with_commas(members.size())));
}

}  // namespace

extern const StageKind reference_kind{asks_for_reference, validate_reference, plan_reference};

}  // namespace firth::dsp
