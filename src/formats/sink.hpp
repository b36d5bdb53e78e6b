// What the formats share that make a header of their own, and so can hold any source.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format.hpp"

namespace firth::formats {

/// The request with each channel's note narrowed to the band that the input states for it. Throws
/// InvalidArgument, since `format` must state it, if a rate is not known.
[[nodiscard]] OutputRequest request_for_sink(const Reader& input, OutputRequest request,
                                             std::string_view format);

/// The input's events, less any that only marks one of its channels as bad.
[[nodiscard]] std::vector<StreamEvent> events_for_sink(const RecordingInfo& info);

/// The last segment that starts by this time, or else the first.
[[nodiscard]] std::size_t segment_at(const RecordingInfo& info, double onset);

/// "uV", "mV" or "V" for any spelling of those, which is what readers know; else `unit`.
[[nodiscard]] std::string usual_unit(std::string_view unit);

/// Warns that `format` cannot hold `what` of these channels, if there are any.
void warn_of_loss(std::string_view format, std::string_view what,
                  const std::vector<std::string>& names, std::vector<std::string>& warnings);

/// The names of the channels whose descriptions satisfy `predicate`.
template <class Predicate>
[[nodiscard]] std::vector<std::string> names_where(const OutputRequest& request,
                                                   const Predicate& predicate) {
  std::vector<std::string> names;
  for (const OutputChannel& channel : request.channels) {
    if (predicate(channel.description)) names.push_back(channel.description.name);
  }
  return names;
}

}  // namespace firth::formats
