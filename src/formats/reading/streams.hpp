// Choosing among the streams of a recording.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/format.hpp"

namespace firth::formats {

struct StreamEntry {
  std::string name;
  std::string contents;  ///< What to say of it in a list of the streams.
};

/// Lists the streams in `info`, where the second of a name ends in "#2", and so on. Returns the
/// stream that RawOptions::stream gives by its name, or else by its number from 0; nothing if
/// that is empty. Throws InvalidArgument, listing the streams, if there is no such one.
[[nodiscard]] std::optional<std::size_t> requested_stream(const InputRequest& request,
                                                          std::span<const StreamEntry> streams,
                                                          RecordingInfo& info);

/// Throws InvalidArgument, which gives `problem` and asks for one of the streams.
[[noreturn]] void ask_for_stream(const InputRequest& request, std::span<const StreamEntry> streams,
                                 std::string_view problem);

/// "8 channels at 250 Hz".
[[nodiscard]] std::string channels_at_rate(std::size_t channels, double rate);

/// For channels that have only their rate in common: a stream with a name such as "2000Hz".
[[nodiscard]] StreamEntry stream_of_rate(std::size_t channels, double rate);

}  // namespace firth::formats
