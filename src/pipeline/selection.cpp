#include "pipeline/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"

namespace firth::pipeline {
namespace {

std::vector<std::size_t> index_range(std::size_t first, std::size_t count) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

// Letter case counts only if it tells channels apart.
std::vector<std::size_t> channels_named(const RecordingInfo& info, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> similar;
  const std::string lower = lower_case(name);
  for (std::size_t i = 0; i < info.channels.size(); ++i) {
    if (info.channels[i].name == name) exact.push_back(i);
    if (lower_case(info.channels[i].name) == lower) similar.push_back(i);
  }
  return exact.empty() ? similar : exact;
}

// "7" or "0-31", if they exist.
std::vector<std::size_t> channels_numbered(const RecordingInfo& info, std::string_view item) {
  const std::vector<std::string_view> ends = split(item, '-');
  if (ends.size() > 2 || item.find_first_not_of("0123456789-") != std::string_view::npos) return {};
  const auto first = formats::to_integer(ends.front());
  const auto last = formats::to_integer(ends.back());
  if (!first || !last || *first > *last || std::cmp_greater_equal(*last, info.channels.size())) {
    return {};
  }
  return index_range(*first, *last - *first + 1);
}

std::vector<std::size_t> resolve(const RecordingInfo& info, const std::vector<std::string>& items,
                                 std::vector<std::string>& warnings) {
  std::vector<std::size_t> channels;
  for (const std::string& item : items) {
    const std::vector<std::size_t> named = channels_named(info, trim(item));
    const std::vector<std::size_t> numbered = channels_numbered(info, trim(item));
    if (named.empty() && numbered.empty()) {
      throw InvalidArgument(fmt::format(
          "{}: has no channel '{}'; give names ({}), numbers from 0 to {}, or ranges such as 0-3",
          info.files.front().string(), item, list_names(info, index_range(0, info.channels.size())),
          info.channels.size() - 1));
    }
    if (!named.empty() && !numbered.empty() && named != numbered) {
      warnings.push_back(fmt::format("'{}' is taken as the name of channel {}, not as a number",
                                     item, named.front()));
    }
    const std::vector<std::size_t>& found = named.empty() ? numbered : named;
    channels.insert(channels.end(), found.begin(), found.end());
  }
  return channels;
}

}  // namespace

std::vector<std::size_t> select_channels(const RecordingInfo& info,
                                         const FilterFileOptions& options,
                                         std::vector<std::string>& warnings) {
  std::vector<bool> passed_over(info.channels.size());
  for (const std::size_t index : resolve(info, options.skip, warnings)) passed_over[index] = true;

  const bool picked = !options.pick.empty();
  std::vector<std::size_t> selected;
  for (const std::size_t index :
       picked ? resolve(info, options.pick, warnings) : index_range(0, info.channels.size())) {
    if (passed_over[index]) continue;
    passed_over[index] = true;
    const Channel& channel = info.channels[index];
    if (picked && channel.kind == ChannelKind::annotation) {
      throw InvalidArgument(
          fmt::format("channel {}, '{}', holds text and cannot be filtered", index, channel.name));
    }
    if (channel.kind == ChannelKind::signal || (picked && channel.kind == ChannelKind::trigger)) {
      selected.push_back(index);
    }
  }
  if (selected.empty()) {
    throw InvalidArgument(fmt::format("{}: no signal channel is left to filter; it has {}",
                                      info.files.front().string(),
                                      list_names(info, index_range(0, info.channels.size()))));
  }
  return selected;
}

std::string list_names(const RecordingInfo& info, const std::vector<std::size_t>& channels) {
  constexpr std::size_t most = 6;
  std::string names;
  for (std::size_t i = 0; i < std::min(most, channels.size()); ++i) {
    names += (i == 0 ? "" : ", ") + info.channels[channels[i]].name;
  }
  if (channels.size() > most) names += fmt::format(" and {} more", channels.size() - most);
  return names;
}

}  // namespace firth::pipeline
