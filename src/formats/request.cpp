#include "formats/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_name.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"

namespace firth::formats {
namespace {

bool has_samples(const OutputChannel& channel) {
  return channel.description.kind != ChannelKind::annotation;
}

}  // namespace

bool keeps_channels(const RecordingInfo& info, const OutputRequest& request) {
  if (request.channels.size() != info.channels.size()) return false;
  for (std::size_t i = 0; i < info.channels.size(); ++i) {
    const OutputChannel& channel = request.channels[i];
    if (channel.source != i || channel.description.name != info.channels[i].name) return false;
  }
  return true;
}

bool keeps_scale(const RecordingInfo& info, const OutputChannel& channel) {
  if (!channel.source) return false;
  const Channel& before = info.channels[*channel.source];
  const Channel& after = channel.description;
  return after.unit == before.unit && after.gain == before.gain &&
         after.baseline == before.baseline;
}

bool keeps_scales(const RecordingInfo& info, const OutputRequest& request) {
  return std::ranges::all_of(request.channels,
                             [&](const OutputChannel& each) { return keeps_scale(info, each); });
}

Ratio rate_ratio(const RecordingInfo& info, const OutputChannel& channel) {
  return channel.frames_per_record *
         Ratio{1, info.channels[channel.source.value_or(0)].frames_per_record};
}

Ratio rate_ratio(const RecordingInfo& info, const OutputRequest& request) {
  const auto first = std::ranges::find_if(request.channels, has_samples);
  return first == request.channels.end() ? Ratio{} : rate_ratio(info, *first);
}

bool has_one_ratio(const RecordingInfo& info, const OutputRequest& request) {
  const Ratio ratio = rate_ratio(info, request);
  return std::ranges::all_of(request.channels, [&](const OutputChannel& each) {
    return !has_samples(each) || rate_ratio(info, each) == ratio;
  });
}

std::string_view changed_part(const RecordingInfo& info, const OutputRequest& request) {
  if (!keeps_channels(info, request)) return "channels";
  return keeps_scales(info, request) ? "proportions of rates" : "units";
}

std::uint64_t segment_frames(const RecordingInfo& info, const OutputChannel& channel,
                             std::size_t segment) {
  const std::uint64_t first = info.segments[segment].first_record;
  return channel.frames_in(segment_end(info, segment).value_or(first) - first);
}

std::optional<std::uint64_t> output_frames(const RecordingInfo& info,
                                           const OutputChannel& channel) {
  if (!info.records) return std::nullopt;
  std::uint64_t frames = 0;
  for (std::size_t i = 0; i < info.segments.size(); ++i) frames += segment_frames(info, channel, i);
  return frames;
}

std::optional<std::uint64_t> output_frames(const RecordingInfo& info,
                                           const OutputRequest& request) {
  return output_frames(info, request.channels.front());
}

void require_own_type(const RecordingInfo& info, const OutputRequest& request) {
  if (!request.type || *request.type == info.type) return;
  throw InvalidArgument(fmt::format("{}: {} cannot hold {}; leave out {}, or write .npy",
                                    request.path.string(), info.format, name_of(*request.type),
                                    option_name("out-dtype")));
}

std::string some_names(const std::vector<std::string>& names) {
  constexpr std::size_t most = 3;
  std::string text;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) {
    text += fmt::format("{}'{}'", i == 0 ? "" : ", ", names[i]);
  }
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return text;
}

void warn_of_unmarked(const RecordingInfo& info, const OutputRequest& request,
                      std::vector<std::string>& warnings) {
  std::vector<std::string> names;
  for (const OutputChannel& channel : request.channels) {
    if (!channel.description.bad || (channel.source && info.channels[*channel.source].bad))
      continue;
    names.push_back(channel.description.name);
  }
  if (names.empty()) return;
  warnings.push_back(fmt::format("{} cannot mark {} as bad", info.format, some_names(names)));
}

}  // namespace firth::formats
