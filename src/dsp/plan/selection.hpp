// Which channels a step filters, and which of those it references.
#pragma once

#include <cstddef>
#include <span>
#include <string>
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

/// The `picked` channels in their order, or if there are none the signals; less the `skipped`. A
/// level is among them only if it is picked, or if there is nothing else. Throws InvalidArgument if
/// none is left.
[[nodiscard]] ChannelList channels_to_filter(std::span<const Channel> channels,
                                             const ChannelList& picked, const ChannelList& skipped);

/// Those of `filtered` that a reference uses and changes when no channels are picked: the good EEG
/// and probe channels or, if the recording has neither type, all the good ones.
[[nodiscard]] ChannelList channels_to_reference(std::span<const Channel> channels,
                                                const ChannelList& filtered);

/// Some channels' names for a message, as in "Fp1, Fp2, F3 and 61 more".
[[nodiscard]] std::string list_names(std::span<const Channel> channels, const ChannelList& some);

}  // namespace firth::dsp
