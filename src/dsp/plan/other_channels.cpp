#include "dsp/plan/other_channels.hpp"

#include <algorithm>

#include "dsp/stages/trigger/held_samples.hpp"

namespace firth::dsp {

std::vector<ChainBuilder::Part> rate_change_of_others(StepPlanner& planner,
                                                      const ChannelList& others, Ratio ratio,
                                                      const MakeRateChange& anti_aliased) {
  ChainBuilder& stream = planner.stream;
  ChannelList counters = planner.options.counters;
  std::ranges::sort(counters);

  ChannelList signals;
  ChannelList levels;
  ChannelList thinned;  // Apart from the levels, since a table may hold those and not these.
  ChannelList triggers;
  ChannelList trigger_sources;
  for (const std::size_t index : others) {
    const Channel& channel = stream.channels()[index];
    const std::optional<std::size_t> source = stream.provenance(index).source;
    if (channel.kind == ChannelKind::annotation) continue;
    if (channel.kind == ChannelKind::signal) {
      (channel.type == ChannelType::level ? levels : signals).push_back(index);
    } else if (channel.kind == ChannelKind::unused || stream.provenance(index).is_computed ||
               std::ranges::binary_search(counters, source.value())) {
      thinned.push_back(index);
    } else {
      triggers.push_back(index);
      trigger_sources.push_back(source.value());
    }
  }

  std::vector<ChainBuilder::Part> parts;
  if (!signals.empty()) parts.push_back({signals, anti_aliased(signals)});
  for (const ChannelList& held : {levels, thinned}) {
    if (!held.empty())
      parts.push_back({held, make_nearest_stage(held.size(), ratio.up, ratio.down)});
  }
  if (!triggers.empty()) {
    parts.push_back({triggers, make_trigger_stage(trigger_sources, ratio.up, ratio.down,
                                                  planner.plan.lost_changes)});
  }
  for (const ChainBuilder::Part& part : parts) stream.change_rate(part.channels, ratio);
  return parts;
}

}  // namespace firth::dsp
