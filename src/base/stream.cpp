#include "firth/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth {
namespace {

constexpr auto channel_type_names =
    std::to_array<std::string_view>({"eeg", "eog", "ecg", "emg", "ephys", "resp", "level", "misc"});

}  // namespace

std::string_view name_of(ChannelKind kind) noexcept {
  constexpr auto names =
      std::to_array<std::string_view>({"signal", "trigger", "annotation", "unused"});
  return names[static_cast<std::size_t>(kind)];
}

std::string_view name_of(ChannelType type) noexcept {
  return channel_type_names[static_cast<std::size_t>(type)];
}

ChannelType parse_channel_type(std::string_view name) {
  const auto* const found = std::ranges::find(channel_type_names, lower_case(name));
  if (found == channel_type_names.end()) {
    throw InvalidArgument(fmt::format("'{}' is not a channel type; the types are {}", name,
                                      fmt::join(channel_type_names, ", ")));
  }
  return static_cast<ChannelType>(found - channel_type_names.begin());
}

}  // namespace firth
