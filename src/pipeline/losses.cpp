#include "pipeline/losses.hpp"

#include <fmt/core.h>

#include "base/option_name.hpp"
#include "pipeline/selection.hpp"

namespace firth::pipeline {
namespace {

template <class Count>
ChannelList channels_with(std::span<const ChannelSummary> channels, const Count& count_of) {
  ChannelList found;
  for (std::size_t index = 0; index < channels.size(); ++index) {
    if (count_of(channels[index]) > 0) found.push_back(index);
  }
  return found;
}

}  // namespace

bool stops_at_clipping(const RecordingInfo& input, const formats::OutputRequest& output,
                       const formats::Writer& writer) {
  const bool asked_for = output.type && is_integer(*output.type);
  const bool piped = !input.records || formats::is_stream(output.path);
  return !writer.has_scale() && !asked_for && !piped;
}

void refuse_clipping(const RecordingInfo& input, const os::Path& out,
                     std::span<const ChannelSummary> channels) {
  const ChannelList clipped =
      channels_with(channels, [](const ChannelSummary& each) { return each.counts.clipped; });
  if (clipped.empty()) return;
  throw InvalidArgument(fmt::format(
      "{}: results of {} would be clipped at the limits of its samples; give {} to keep them, or "
      "name an integer type there to saturate and count them",
      out.string(), list_names(input.channels, clipped), option_name("out-dtype", "float32")));
}

void refuse_lost_triggers(const RecordingInfo& input, std::span<const ChannelSummary> channels) {
  const ChannelList crowded =
      channels_with(channels, [](const ChannelSummary& each) { return each.lost_changes; });
  if (crowded.empty()) return;
  throw InvalidArgument(
      fmt::format("{}: the triggers in {} are too close together for the new rate; decimate by "
                  "less, or give {}",
                  input.files.front().string(), list_names(input.channels, crowded),
                  option_name("allow-trigger-loss")));
}

}  // namespace firth::pipeline
