#include "formats/channels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "firth/taps.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// Short words must be whole, or "trigeminal" would be a trigger.
constexpr auto trigger_words = std::to_array<std::string_view>(
    {"din", "dtrig", "mkr", "sti", "stim", "sync", "synch", "trg", "trig", "ttl"});
constexpr auto trigger_prefixes = std::to_array<std::string_view>(
    {"annotation", "digital", "event", "marker", "status", "stimulus", "trigger"});

bool is_trigger_word(std::string_view word) {
  return std::find(trigger_words.begin(), trigger_words.end(), word) != trigger_words.end() ||
         std::any_of(trigger_prefixes.begin(), trigger_prefixes.end(),
                     [&](std::string_view prefix) { return word.starts_with(prefix); });
}

}  // namespace

ChannelKind kind_from_label(std::string_view label) {
  std::string letters = lower_case(label);
  std::replace_if(
      letters.begin(), letters.end(), [](char letter) { return letter < 'a' || letter > 'z'; },
      ' ');
  const std::vector<std::string_view> words = split(trim(letters), ' ');
  // In second place, as in "EMG Dig", it is the digastric muscle.
  const bool trigger =
      words.front() == "dig" || std::any_of(words.begin(), words.end(), is_trigger_word);
  return trigger ? ChannelKind::trigger : ChannelKind::signal;
}

ChannelType type_from_label(std::string_view label, std::string_view unit, ChannelType voltage) {
  const std::string lower = lower_case(label);
  for (const ChannelType type : {ChannelType::eeg, ChannelType::eog, ChannelType::ecg,
                                 ChannelType::emg, ChannelType::resp}) {
    if (lower.starts_with(name_of(type))) return type;
  }
  const std::string plain = plain_unit(unit);
  if (plain == "%" || plain == "bpm") return ChannelType::level;
  return plain == "uv" || plain == "mv" || plain == "v" ? voltage : ChannelType::misc;
}

std::string plain_unit(std::string_view unit) {
  std::string text = lower_case(unit);
  for (const char* micro : {"\u00B5", "\u03BC"}) replace_all(text, micro, "u");
  return text;
}

void check_channel_count(std::string_view file, std::int64_t count) {
  if (count >= 1 && count <= static_cast<std::int64_t>(max_channels)) return;
  reject(file, fmt::format("{} channels is outside the limits of 1 to {}", count,
                           with_commas(max_channels)));
}

std::vector<Channel> numbered_channels(std::size_t count, std::optional<double> rate) {
  std::vector<Channel> channels;
  for (std::size_t i = 0; i < count; ++i) {
    channels.push_back({.name = fmt::format("ch{}", i), .rate = rate});
  }
  return channels;
}

std::optional<std::uint64_t> segment_end(const RecordingInfo& info, std::size_t segment) {
  if (segment + 1 == info.segments.size()) return info.records;
  return info.segments[segment + 1].first_record;
}

std::optional<std::uint64_t> output_frames(const RecordingInfo& info,
                                           const OutputRequest& request) {
  if (!info.records) return std::nullopt;
  const std::size_t per_record = info.channels[request.channels.front().source].frames_per_record;
  std::uint64_t frames = 0;
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    const std::uint64_t records = *segment_end(info, i) - info.segments[i].first_record;
    frames += divide_up(records * per_record, request.decimate);
  }
  return frames;
}

void require_own_type(const RecordingInfo& info, const OutputRequest& request) {
  if (!request.type || *request.type == info.type) return;
  throw InvalidArgument(fmt::format("{}: {} cannot hold {}; leave out --out-dtype, or write .npy",
                                    request.path.string(), info.format, name_of(*request.type)));
}

}  // namespace firth::formats
