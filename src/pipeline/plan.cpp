#include "pipeline/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "pipeline/triggers.hpp"

namespace firth::pipeline {
namespace {

// By frames per record, which is exact where rates in Hz are not.
using ChannelsByRate = std::map<std::size_t, ChannelList, std::greater<>>;

ChannelsByRate split_by_rate(const RecordingInfo& info, const ChannelList& channels) {
  ChannelsByRate rates;
  for (const std::size_t index : channels) {
    rates[info.channels[index].frames_per_record].push_back(index);
  }
  return rates;
}

void require_one_rate(const RecordingInfo& info, const ChannelList& channels,
                      std::string_view reason) {
  const ChannelsByRate rates = split_by_rate(info, channels);
  if (rates.size() <= 1) return;
  std::vector<std::string> groups;
  for (const auto& [frames, group] : rates) {
    groups.push_back(fmt::format("{:g} Hz: {}", *info.channels[group.front()].rate,
                                 list_names(info.channels, group)));
  }
  throw InvalidArgument(fmt::format("{}, and the channels have several ({}); choose with {}",
                                    reason, fmt::join(groups, "; "), option_name("pick")));
}

void check_reference(const RecordingInfo& info, const ChannelList& channels) {
  require_one_rate(info, channels, "a reference needs one rate");
  if (channels.size() < 2) {
    throw InvalidArgument(fmt::format(
        "a reference needs 2 or more channels, and would have {}; choose them with {}",
        channels.empty() ? "no good one" : "only " + list_names(info.channels, channels),
        option_name("pick")));
  }
  const Channel& first = info.channels[channels.front()];
  const std::string unit = formats::plain_unit(first.unit);
  for (const std::size_t index : channels) {
    const Channel& channel = info.channels[index];
    if (formats::plain_unit(channel.unit) == unit) continue;
    throw InvalidArgument(fmt::format(
        "a reference needs one unit, but '{}' is in '{}' and '{}' in '{}'; use {} or {}",
        first.name, first.unit, channel.name, channel.unit, option_name("pick"),
        option_name("skip")));
  }
}

std::vector<FilterGroup> make_groups(const RecordingInfo& info, const ChannelList& selected,
                                     const std::vector<bool>& referenced, const Recipe& recipe,
                                     std::vector<std::string>& warnings) {
  std::vector<FilterGroup> groups;
  for (const auto& [frames, channels] : split_by_rate(info, selected)) {
    std::optional<FilterGroup> group = recipe.make_group(info, channels, warnings);
    if (group) {
      groups.push_back(std::move(*group));
      continue;
    }
    // The rates fall, so if the first can hold nothing, neither can the others.
    if (groups.empty() || std::ranges::any_of(channels, [&](auto i) { return referenced[i]; })) {
      throw RateTooLow(fmt::format("every cut-off is past the Nyquist frequency of {}, {:g} Hz",
                                   list_names(info.channels, channels),
                                   *info.channels[channels.front()].rate / 2));
    }
  }
  return groups;
}

void warn_of_short_segments(const RecordingInfo& info, const FilterGroup& group,
                            std::vector<std::string>& warnings) {
  if (!info.records) return;
  std::uint64_t records = UINT64_MAX;
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    records = std::min(records, *formats::segment_end(info, i) - info.segments[i].first_record);
  }
  const std::uint64_t frames = records * info.channels[group.channels.front()].frames_per_record;
  if (frames >= group.taps.length()) return;
  warnings.push_back(
      fmt::format("the filter's {} taps are longer than the {} frames of the {}, so padding "
                  "distorts the result",
                  with_commas(group.taps.length()), with_commas(frames),
                  info.segments.size() > 1 ? "shortest segment" : "recording"));
}

// A table holds the picked channels, or else the signals; a recording holds all that it had.
ChannelList held_channels(const RecordingInfo& info, const os::Path& out,
                          const FilterFileOptions& options, const ChannelList& selected) {
  const bool table = formats::is_table(out);
  if (table && !options.pick.empty()) return selected;
  const bool all = !table || formats::keeps_every_column(info, out);
  ChannelList held;
  for (std::size_t index = 0; index < info.channels.size(); ++index) {
    if (all || info.channels[index].kind == ChannelKind::signal) held.push_back(index);
  }
  return held;
}

void check_table(const RecordingInfo& info, const os::Path& out, const ChannelList& held,
                 std::vector<std::string>& warnings) {
  require_one_rate(info, held, ".npy and .csv hold one rate");
  if (info.segments.size() > 1 && formats::extension_of(out) == ".npy") {
    warnings.push_back(
        fmt::format("an array cannot mark gaps, so its {} segments follow each other directly; the "
                    "summary says where and when each starts",
                    info.segments.size()));
  }
  if (info.channels[held.front()].unit == formats::unscaled_unit) {
    warnings.emplace_back("the header gives no gain that firth knows, so the output is in counts");
  }
}

// A level changes slowly, and holds its nearest sample.
void refuse_unfiltered_signals(const RecordingInfo& info, const formats::OutputRequest& output) {
  ChannelList unfiltered;
  for (const formats::OutputChannel& each : output.channels) {
    const Channel& channel = info.channels[each.source];
    if (!each.filtered && channel.kind == ChannelKind::signal &&
        channel.type != ChannelType::level) {
      unfiltered.push_back(each.source);
    }
  }
  if (unfiltered.empty()) return;
  throw InvalidArgument(fmt::format(
      "decimating would alias the signal channels that are not filtered ({}); filter them too, or "
      "write .npy or .csv with {}",
      list_names(info.channels, unfiltered), option_name("pick")));
}

// float32 has digits to spare for 16-bit samples, unless they lie far from their physical zero.
SampleType float_type_for(const RecordingInfo& info, const ChannelList& held, Precision precision) {
  const bool far = std::any_of(held.begin(), held.end(), [&](std::size_t index) {
    return std::abs(info.channels[index].baseline) > 65536;
  });
  const bool wide = info.type == SampleType::int32 || info.type == SampleType::float64;
  return far || wide || precision == Precision::float64 ? SampleType::float64 : SampleType::float32;
}

std::vector<formats::OutputChannel> output_channels(const Plan& plan, const ChannelList& held,
                                                    const FilterFileOptions& options) {
  std::vector<formats::OutputChannel> all(plan.referenced.size());
  for (const FilterGroup& group : plan.groups) {
    const formats::FilterNote plain = make_note(options, group, std::nullopt);
    const formats::FilterNote with_reference = make_note(options, group, options.reference);
    for (const std::size_t index : group.channels) {
      all[index] = {index, true, plan.referenced[index] ? with_reference : plain};
    }
  }
  std::vector<formats::OutputChannel> channels;
  for (const std::size_t index : held) {
    channels.push_back({index, all[index].filtered, std::move(all[index].note)});
  }
  return channels;
}

Plan plan_channels(const RecordingInfo& info, const os::Path& out, const FilterFileOptions& options,
                   const Recipe& recipe, std::vector<std::string>& warnings) {
  const ChannelList picked = find_channels(info.channels, options.pick, warnings);
  const ChannelList skipped = find_channels(info.channels, options.skip, warnings);
  ChannelList selected = channels_to_filter(info.channels, picked, skipped);
  const ChannelList held = held_channels(info, out, options, selected);
  if (formats::is_table(out) && !formats::keeps_every_column(info, out)) {
    check_table(info, out, held, warnings);
  }
  if (recipe.has_given_taps()) require_one_rate(info, selected, "given taps suit one rate");

  Plan plan{.referenced = std::vector<bool>(info.channels.size())};
  if (options.reference) {
    const ChannelList members =
        picked.empty() ? channels_to_reference(info.channels, selected) : selected;
    check_reference(info, members);
    for (const std::size_t index : members) plan.referenced[index] = true;
    if (!has_filter(options) && !options.align_adc) selected = members;
  }
  plan.groups = make_groups(info, selected, plan.referenced, recipe, warnings);
  plan.output = {.path = out,
                 .channels = output_channels(plan, held, options),
                 .decimate = options.decimate,
                 .type = options.out_type,
                 .float_type = float_type_for(info, formats::is_table(out) ? held : selected,
                                              options.precision),
                 .note = make_note(options, plan.groups.front(), options.reference),
                 .threads = options.placement.threads};
  if (phase_of(options) == Phase::zero) warn_of_short_segments(info, plan.groups.front(), warnings);
  if (options.decimate > 1) refuse_unfiltered_signals(info, plan.output);
  return plan;
}

void mark_counters(formats::Reader& input, Plan& plan, std::vector<std::string>& warnings) {
  const std::vector<Channel>& channels = input.info().channels;
  ChannelList triggers;
  for (const formats::OutputChannel& each : plan.output.channels) {
    if (!each.filtered && channels[each.source].kind == ChannelKind::trigger) {
      triggers.push_back(each.source);
    }
  }
  const ChannelList counters = find_counters(input, triggers, plan.output.decimate);
  plan.counters.resize(channels.size());
  for (const std::size_t index : counters) plan.counters[index] = true;
  if (counters.empty()) return;
  warnings.push_back(fmt::format("{}: taken for a counter or clock, so 1 value in {} is kept",
                                 list_names(channels, counters), plan.output.decimate));
}

// Puts the recording's name before the message of an error of class E, and keeps that class.
template <class E>
[[noreturn]] void rethrow_for(const RecordingInfo& info, const E& error) {
  throw E(fmt::format("{}: {}", info.files.front().string(), unspelt_message(error)));
}

}  // namespace

Plan make_plan(formats::Reader& input, const os::Path& out, const FilterFileOptions& options,
               const Recipe& recipe, std::vector<std::string>& warnings) {
  const RecordingInfo& info = input.info();
  try {
    Plan plan = plan_channels(info, out, options, recipe, warnings);
    mark_counters(input, plan, warnings);
    return plan;
  } catch (const RateTooLow& error) {
    rethrow_for(info, error);
  } catch (const InvalidArgument& error) {
    rethrow_for(info, error);
  }
}

}  // namespace firth::pipeline
