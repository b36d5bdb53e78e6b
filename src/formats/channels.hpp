// Rules about channels and lengths that hold for every format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format.hpp"

namespace firth::formats {

/// The unit of a channel whose header should give a scale, and does not.
inline constexpr std::string_view unscaled_unit = "counts";

/// Trigger if the label names codes, a counter or a clock, and else signal. docs/formats.md lists
/// the words.
[[nodiscard]] ChannelKind kind_from_label(std::string_view label);

/// Whether this is the label of BioSemi's trigger channel.
[[nodiscard]] bool is_status_label(std::string_view label);

/// Whether the label makes a trigger only as a counter or a clock, which its values can disprove.
[[nodiscard]] bool names_counter(std::string_view label);

/// The type that a label and a unit show. A voltage with no other hint is of type `voltage`.
[[nodiscard]] ChannelType type_from_label(std::string_view label, std::string_view unit,
                                          ChannelType voltage = ChannelType::misc);

/// The same for all the signals of a recording, which is surer: "E1" is an eye electrode beside
/// "E2" alone, and a site of the cap beside "E3".
void set_types_from_labels(std::span<Channel> channels, ChannelType voltage = ChannelType::misc);

/// Gives a channel the type that a header states by name, in any letter case, if firth knows that.
/// A trigger stays one, and so does a level that is only called "misc".
void set_stated_type(Channel& channel, std::string_view name);

/// Nothing unless the unit is one of voltage.
[[nodiscard]] std::optional<double> volts_per_unit(std::string_view unit);

/// decode_field() for a unit. Programs write its µ or ° in UTF-8 or in one byte whatever the
/// encoding of the rest, so both are known.
[[nodiscard]] std::string decode_unit(std::string_view bytes, std::string_view encoding = {});

/// Refuses a file with no channels or more than max_channels.
void check_channel_count(std::string_view file, std::int64_t count);

/// Signals named ch0, ch1 and so on, for files that do not name theirs.
[[nodiscard]] std::vector<Channel> numbered_channels(std::size_t count, std::optional<double> rate);

/// The record after the last one of a segment, if it is known.
[[nodiscard]] std::optional<std::uint64_t> segment_end(const RecordingInfo& info,
                                                       std::size_t segment);

/// Nothing if no channel has a rate.
[[nodiscard]] std::optional<double> records_per_second(const RecordingInfo& info);

}  // namespace firth::formats
