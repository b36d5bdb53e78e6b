#include "pipeline/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "pipeline/selection.hpp"

namespace firth::pipeline {
namespace {

using ChannelList = std::vector<std::size_t>;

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
  if (rates.size() == 1) return;
  std::string lines;
  for (const auto& [frames, group] : rates) {
    lines +=
        fmt::format("\n  {:g} Hz: {}", *info.channels[group.front()].rate, list_names(info, group));
  }
  throw InvalidArgument(fmt::format("{}: {}, and the channels have several; choose with --pick{}",
                                    info.files.front().string(), reason, lines));
}

void check_reference(const RecordingInfo& info, const ChannelList& channels) {
  require_one_rate(info, channels, "a reference needs one rate");
  if (channels.size() < 2) {
    throw InvalidArgument(
        "a reference over one channel would leave only zeros; it needs 2 or more");
  }
  const auto unit_of = [&](std::size_t index) {
    return formats::plain_unit(info.channels[index].unit);
  };
  for (const std::size_t index : channels) {
    if (unit_of(index) == unit_of(channels.front())) continue;
    const Channel& first = info.channels[channels.front()];
    throw InvalidArgument(
        fmt::format("{}: a reference needs one unit, but '{}' is in '{}' and '{}' in '{}'; use "
                    "--pick or --skip",
                    info.files.front().string(), first.name, first.unit, info.channels[index].name,
                    info.channels[index].unit));
  }
}

std::vector<FilterGroup> make_groups(const RecordingInfo& info, const ChannelList& selected,
                                     const Recipe& recipe, std::vector<std::string>& warnings) {
  std::vector<FilterGroup> groups;
  for (const auto& [frames, channels] : split_by_rate(info, selected)) {
    try {
      groups.push_back(recipe.make_group(info, channels, warnings));
    } catch (const RateTooLow& error) {
      if (groups.empty()) throw;
      warnings.push_back(
          fmt::format("{}: copied unfiltered ({})", list_names(info, channels), error.what()));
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

void check_table(const RecordingInfo& info, const ChannelList& held,
                 std::vector<std::string>& warnings) {
  require_one_rate(info, held, ".npy and .csv hold one rate");
  if (info.segments.size() > 1) {
    warnings.push_back(
        fmt::format("the output cannot mark gaps, so its {} segments follow each "
                    "other directly",
                    info.segments.size()));
  }
  if (info.channels[held.front()].unit == formats::unscaled_unit) {
    warnings.emplace_back("the header gives no gain that firth knows, so the output is in counts");
  }
}

void refuse_unfiltered_signals(const RecordingInfo& info, const formats::OutputRequest& output) {
  ChannelList unfiltered;
  for (const auto& [index, filtered, note] : output.channels) {
    if (!filtered && info.channels[index].kind == ChannelKind::signal) unfiltered.push_back(index);
  }
  if (unfiltered.empty()) return;
  throw InvalidArgument(fmt::format(
      "decimating would alias the signal channels that are not filtered ({}); filter them too, or "
      "write .npy or .csv with --pick",
      list_names(info, unfiltered)));
}

// float32 has digits to spare for 16-bit samples, unless they lie far from their physical zero.
SampleType float_type_for(const RecordingInfo& info, const ChannelList& held, Precision precision) {
  const bool far = std::any_of(held.begin(), held.end(), [&](std::size_t index) {
    return std::abs(info.channels[index].baseline) > 65536;
  });
  const bool wide = info.type == SampleType::int32 || info.type == SampleType::float64;
  return far || wide || precision == Precision::float64 ? SampleType::float64 : SampleType::float32;
}

}  // namespace

Plan make_plan(const RecordingInfo& info, const os::Path& out, const FilterFileOptions& options,
               const Recipe& recipe, std::vector<std::string>& warnings) {
  const ChannelList selected = select_channels(info, options, warnings);
  const ChannelList held = held_channels(info, out, options, selected);
  const ChannelList& as_floats = formats::is_table(out) ? held : selected;
  if (formats::is_table(out) && !formats::keeps_every_column(info, out)) {
    check_table(info, held, warnings);
  }
  if (recipe.has_given_taps()) require_one_rate(info, selected, "given taps suit one rate");
  if (options.reference) check_reference(info, selected);

  Plan plan{make_groups(info, selected, recipe, warnings),
            {.path = out,
             .decimate = options.decimate,
             .type = options.out_type,
             .float_type = float_type_for(info, as_floats, options.precision),
             .note = recipe.note()}};
  if (plan.groups.size() == 1 && !options.design.has_cutoffs()) {
    plan.output.note.lowpass = plan.groups.front().design.lowpass;  // Decimation's own, if any.
  }
  if (phase_of(options) == Phase::zero) warn_of_short_segments(info, plan.groups.front(), warnings);
  std::vector<bool> filtered(info.channels.size());
  for (const FilterGroup& group : plan.groups) {
    for (const std::size_t index : group.channels) filtered[index] = true;
  }
  plan.output.threads = options.placement.threads;
  for (const std::size_t index : held)
    plan.output.channels.push_back({index, filtered[index], plan.output.note});
  if (options.decimate > 1) refuse_unfiltered_signals(info, plan.output);
  return plan;
}

}  // namespace firth::pipeline
