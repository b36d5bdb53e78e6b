#include "formats/reading/streams.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

std::vector<std::string> stream_names(std::span<const StreamEntry> streams) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const StreamEntry& stream : streams) {
    std::string name = stream.name;
    for (int number = 2; !taken.insert(lower_case(name)).second; ++number) {
      name = fmt::format("{}#{}", stream.name, number);
    }
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

std::optional<std::size_t> requested_stream(const InputRequest& request,
                                            std::span<const StreamEntry> streams,
                                            RecordingInfo& info) {
  info.streams = stream_names(streams);
  const std::string wanted = lower_case(request.raw.stream);
  if (wanted.empty()) return std::nullopt;
  const auto found = std::ranges::find(info.streams, wanted, lower_case);
  const std::int64_t number =
      found != info.streams.end() ? found - info.streams.begin() : to_integer(wanted).value_or(-1);
  if (number < 0 || std::cmp_greater_equal(number, streams.size())) {
    ask_for_stream(request, streams, fmt::format("has no stream {}", excerpt(request.raw.stream)));
  }
  info.stream = info.streams[number];
  return number;
}

void ask_for_stream(const InputRequest& request, std::span<const StreamEntry> streams,
                    std::string_view problem) {
  const std::vector<std::string> names = stream_names(streams);
  std::string list;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    list += fmt::format("{} {}: {}", i == 0 ? "" : ";", names[i], streams[i].contents);
  }
  throw InvalidArgument(fmt::format("{}: {}; choose one of these with {}:{}", request.path.string(),
                                    problem, option_name("stream"), list));
}

std::string channels_at_rate(std::size_t channels, double rate) {
  return fmt::format("{} channel{} at {:g} Hz", channels, channels == 1 ? "" : "s", rate);
}

StreamEntry stream_of_rate(std::size_t channels, double rate) {
  return {fmt::format("{:g}Hz", rate), channels_at_rate(channels, rate)};
}

}  // namespace firth::formats
