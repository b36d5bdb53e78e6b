// Which channels a step filters, and which of those it references.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firth/stream.hpp"

namespace firth::dsp {

/// Indices of channels.
using ChannelList = std::vector<std::size_t>;

[[nodiscard]] ChannelList index_range(std::size_t first, std::size_t count);

/// Each of `some` once, in their order, unless it is `skipped`. All are below `channels`.
[[nodiscard]] ChannelList without(std::size_t channels, const ChannelList& some,
                                  const ChannelList& skipped);

/// The channels that `items` stand for, in their order. An item is a name, a pattern such as
/// "EEG*", "type:eeg", "shank:0", a number, a range of numbers, or either of the last two after
/// "index:". Numbers are names if channels have them as names, and otherwise count from 0. Throws
/// InvalidArgument for an item that stands for no channel, and for a list that has numbers of both
/// kinds.
[[nodiscard]] ChannelList find_channels(std::span<const Channel> channels,
                                        std::span<const std::string> items,
                                        std::vector<std::string>& warnings);

/// Whether such an item is a pattern, a type or a shank, and not a name or numbers.
[[nodiscard]] bool is_set_of_channels(std::string_view item);

/// The `picked` channels in their order, or if there are none the signals; less the `skipped`. A
/// level is among them only if it is picked, or if there is nothing else. Throws InvalidArgument if
/// none is left.
[[nodiscard]] ChannelList channels_to_filter(std::span<const Channel> channels,
                                             const ChannelList& picked, const ChannelList& skipped);

/// The EEG and probe channels among `some` or, if they have neither type, all of them.
[[nodiscard]] ChannelList neural_or_all(std::span<const Channel> channels, const ChannelList& some);

[[nodiscard]] ChannelList good_ones(std::span<const Channel> channels, const ChannelList& some);

/// Channels that have the same key, in the order of the keys.
template <class Key>
[[nodiscard]] std::vector<ChannelList> grouped_by(const ChannelList& channels, const Key& key_of) {
  std::map<decltype(key_of(std::size_t{})), ChannelList> groups;
  for (const std::size_t channel : channels) groups[key_of(channel)].push_back(channel);
  std::vector<ChannelList> lists;
  lists.reserve(groups.size());
  for (auto& [key, list] : groups) lists.push_back(std::move(list));
  return lists;
}

/// Some channels' names for a message, as in "Fp1, Fp2, F3 and 61 more".
[[nodiscard]] std::string list_names(std::span<const Channel> channels, const ChannelList& some);

}  // namespace firth::dsp
