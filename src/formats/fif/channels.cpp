#include "formats/fif/channels.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "formats/possible_rate.hpp"
#include "formats/reading/cursor.hpp"
#include "formats/sink.hpp"

namespace firth::formats::fif {
namespace {

constexpr std::size_t channel_bytes = 96;
constexpr std::size_t short_name_at = 80;

constexpr int meg_kind = 1;
constexpr int eeg_kind = 2;
constexpr int trigger_kind = 3;
constexpr int misc_kind = 502;
constexpr int depth_kind = 802;
constexpr int electrode_coil = 1;
constexpr int no_unit = -1;

struct KindOfSignal {
  int kind;
  ChannelType type;
};

// The first row that fits is taken, in either direction. FIF has no kind for a probe's sites, so
// they are written as depth electrodes.
constexpr auto signal_kinds = std::to_array<KindOfSignal>({
    {eeg_kind, ChannelType::eeg},
    {depth_kind, ChannelType::eeg},
    {803, ChannelType::eeg},  // Deep-brain stimulation.
    {902, ChannelType::eeg},  // ECoG.
    {depth_kind, ChannelType::ephys},
    {202, ChannelType::eog},
    {302, ChannelType::emg},
    {402, ChannelType::ecg},
    {602, ChannelType::resp},
});

bool holds_codes(int kind) {
  constexpr std::array system_states = {900, 910, 920};
  return kind == trigger_kind || std::ranges::count(system_states, kind) > 0;
}

// The head's position and how well it fits, and temperature.
bool is_level(int kind) {
  return (kind >= 700 && kind <= 709) || kind == 1200;
}

struct SiUnit {
  int code;
  std::string_view symbol;
};

constexpr auto si_units = std::to_array<SiUnit>(
    {{1, "m"},         {2, "kg"},   {3, "s"},       {4, "A"},     {5, "K"},
     {6, "mol"},       {7, "rad"},  {101, "Hz"},    {102, "N"},   {103, "Pa"},
     {105, "W"},       {107, "V"},  {109, "Ohm"},   {110, "S"},   {112, "T"},
     {114, "\u00B0C"}, {116, "lx"}, {117, "V/m^2"}, {201, "T/m"}, {210, "px"}});

constexpr auto si_prefixes = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                                 {"k", 1e3},
                                                                                 {"c", 1e-2},
                                                                                 {"m", 1e-3},
                                                                                 {"u", 1e-6},
                                                                                 {"\u00B5", 1e-6},
                                                                                 {"\u03BC", 1e-6},
                                                                                 {"n", 1e-9},
                                                                                 {"p", 1e-12},
                                                                                 {"f", 1e-15}});

StoredChannel parse_channel(std::string_view bytes) {
  const char* at = bytes.data() + 4;  // After its place in a frame, which is its place in the list.
  const auto take = [&]<class T>(T& field) {
    field = load_number<T>(std::exchange(at, at + sizeof(T)), std::endian::big);
  };
  StoredChannel channel;
  take(channel.logical_number);
  take(channel.kind);
  take(channel.range);
  take(channel.calibration);
  take(channel.coil);
  for (float& number : channel.location) take(number);
  take(channel.unit);
  take(channel.exponent);
  bytes = bytes.substr(short_name_at, channel_bytes - short_name_at - 1);
  channel.name = channel.short_name = decode_field(bytes.substr(0, bytes.find('\0')));
  return channel;
}

Channel describe_channel(const StoredChannel& stored) {
  Channel channel{.name = stored.name,
                  .gain = static_cast<double>(stored.range) * stored.calibration};
  const auto unit = std::ranges::find(si_units, stored.unit, &SiUnit::code);
  const auto signal = std::ranges::find(signal_kinds, stored.kind, &KindOfSignal::kind);
  if (holds_codes(stored.kind)) channel.kind = ChannelKind::trigger;
  if (stored.kind == misc_kind) channel.kind = kind_from_label(channel.name);
  if (channel.gain == 0) channel.kind = ChannelKind::unused;
  if (channel.kind != ChannelKind::signal) return channel;

  if (unit != si_units.end()) channel.unit = unit->symbol;
  if (signal != signal_kinds.end()) channel.type = signal->type;
  if (is_level(stored.kind) ||
      (stored.kind == misc_kind &&
       type_from_label(channel.name, channel.unit) == ChannelType::level)) {
    channel.type = ChannelType::level;
  }
  const Position place{stored.location[0], stored.location[1], stored.location[2]};
  if (signal != signal_kinds.end() && std::isnormal(std::hypot(place.x, place.y, place.z))) {
    channel.position = place;
  }
  return channel;
}

}  // namespace

bool StoredChannel::is_from_brain() const {
  const auto signal = std::ranges::find(signal_kinds, kind, &KindOfSignal::kind);
  return kind == meg_kind || (signal != signal_kinds.end() && signal->type == ChannelType::eeg);
}

void StoredChannel::set_kind(const Channel& channel) {
  const auto signal = std::ranges::find(signal_kinds, channel.type, &KindOfSignal::type);
  kind = channel.kind == ChannelKind::signal && signal != signal_kinds.end() ? signal->kind
                                                                             : misc_kind;
  if (channel.kind == ChannelKind::trigger) kind = trigger_kind;
  coil = is_from_brain() ? electrode_coil : 0;
}

bool StoredChannel::set_scale(const Channel& channel) {
  unit = no_unit;
  exponent = 0;
  range = 1;
  calibration = channel.gain == 0 ? 1 : static_cast<float>(channel.gain);
  if (channel.kind != ChannelKind::signal || channel.unit.empty()) return true;
  const std::string symbol = usual_unit(channel.unit);
  for (const auto& [prefix, factor] : si_prefixes) {
    if (!symbol.starts_with(prefix)) continue;
    const auto found = std::ranges::find(si_units, std::string_view(symbol).substr(prefix.size()),
                                         &SiUnit::symbol);
    if (found == si_units.end()) continue;
    unit = found->code;
    calibration = static_cast<float>(channel.gain * factor);
    return true;
  }
  return false;
}

Node StoredChannel::as_tag(std::size_t index) const {
  std::string bytes =
      big_endian(static_cast<int>(index + 1), logical_number, kind, range, calibration, coil);
  for (const float number : location) bytes += big_endian(number);
  bytes.append(big_endian(unit, exponent)).append(short_name).resize(channel_bytes - 1);
  return {tag::channel, type::channel, bytes + '\0'};
}

std::vector<StoredChannel> stored_channels(std::string_view file, const Node& info) {
  std::vector<StoredChannel> channels;
  for (const Node& member : info.members) {
    if (member.is_block || member.kind != tag::channel) continue;
    if (member.data.size() != channel_bytes) reject(file, "a channel's description is damaged");
    channels.push_back(parse_channel(member.data));
    check_channel_count(file, std::ssize(channels));
  }
  check_channel_count(file, std::ssize(channels));
  const double stated = info.tag_of(tag::channel_count).number_or(0);
  if (stated != static_cast<double>(channels.size())) {
    reject(file, fmt::format("counts {} channels, and describes {}", stated, channels.size()));
  }
  const std::vector<const Node*> longer = info.blocks_of(block::channel);
  for (std::size_t i = 0; i < longer.size() && longer.size() == channels.size(); ++i) {
    const Node& name = longer[i]->tag_of(tag::long_name);
    if (!name.data.empty()) channels[i].name = name.text();
  }
  return channels;
}

std::vector<Channel> describe_channels(std::string_view file, const Node& info,
                                       std::span<const StoredChannel> stored) {
  const double rate = info.tag_of(tag::rate).number_or(0);
  if (!is_possible_rate(rate)) reject(file, "its rate is missing or is none");
  std::set<std::string> bad;
  for (const Node* list : info.blocks_of(block::bad_channels)) {
    const Node& names = list->tag_of(tag::channel_names);
    check_channel_count(file, std::ranges::count(names.data, ':') + 1);
    for (std::string& name : names.names()) bad.insert(std::move(name));
  }
  bad.erase("");
  std::vector<Channel> channels;
  for (const StoredChannel& each : stored) {
    Channel& channel = channels.emplace_back(describe_channel(each));
    if (!std::isfinite(channel.gain)) {
      reject(file, fmt::format("the calibration of {} is no number", excerpt(channel.name)));
    }
    channel.rate = rate;
    channel.bad = bad.contains(each.name) || bad.contains(each.short_name);
  }
  return channels;
}

}  // namespace firth::formats::fif
