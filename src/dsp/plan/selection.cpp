#include "dsp/plan/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "firth/taps.hpp"

namespace firth::dsp {
namespace {

constexpr std::string_view index_prefix = "index:";
constexpr std::string_view type_prefix = "type:";
constexpr std::string_view shank_prefix = "shank:";

template <class Predicate>
ChannelList those_that(std::span<const Channel> channels, ChannelList some, const Predicate& keep) {
  std::erase_if(some, [&](std::size_t index) { return !keep(channels[index]); });
  return some;
}

bool is_signal(const Channel& channel) {
  return channel.kind == ChannelKind::signal;
}

// Each "*" in `pattern` stands for any text.
bool matches(std::string_view name, std::string_view pattern) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (!name.starts_with(parts.front())) return false;
  name.remove_prefix(parts.front().size());
  for (const std::string_view part : std::span(parts).subspan(1, parts.size() - 2)) {
    const std::size_t found = name.find(part);
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + part.size());
  }
  return name.ends_with(parts.back());
}

std::optional<std::size_t> number_in(std::string_view digits) {
  std::size_t number = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return result.ec == std::errc{} ? std::optional(number) : std::nullopt;
}

// The numbers of "7" or "0-31"; none for any other text.
std::vector<std::size_t> numbers_of(std::string_view item) {
  const std::vector<std::string_view> ends = split(item, '-');
  if (ends.size() > 2 || item.find_first_not_of("0123456789-") != std::string_view::npos) return {};
  const auto first = number_in(ends.front());
  const auto last = number_in(ends.back());
  if (!first || !last || *first > *last || *last - *first >= max_channels) {
    return {};
  }
  return index_range(*first, *last - *first + 1);
}

// Looks up the items of one list.
class ChannelFinder {
 public:
  explicit ChannelFinder(std::span<const Channel> channels) : channels_(channels) {
    for (std::size_t index = 0; index < channels.size(); ++index) {
      exact_[channels[index].name].push_back(index);
      any_case_[lower_case(channels[index].name)].push_back(index);
    }
  }

  void add(std::string_view item) {
    const bool by_index = item.starts_with(index_prefix);
    const std::vector<std::size_t> numbers =
        numbers_of(item.substr(by_index ? index_prefix.size() : 0));
    if (const ChannelList* const named = find_name(item); named != nullptr && numbers.size() != 1) {
      found_.insert(found_.end(), named->begin(), named->end());
      return;
    }
    if (numbers.empty()) return add_set(item);
    for (const std::size_t number : numbers) {
      if (by_index) {
        add_index(number, item);
      } else {
        add_number(number, numbers.size() == 1 ? std::string(item) : std::to_string(number), item);
      }
    }
  }

  ChannelList finish(std::vector<std::string>& warnings) && {
    if (first_name_ && first_index_) {
      throw InvalidArgument(fmt::format(
          "{} is the name of a channel, and {} is only a number; give names alone, or count "
          "channels from 0 as in {}0-3",
          *first_name_, *first_index_, index_prefix));
    }
    if (first_name_ && *first_name_ < channels_.size()) {
      warnings.push_back(
          fmt::format("'{0}' is taken as the name of a channel; {1}{0} counts from 0", *first_name_,
                      index_prefix));
    }
    return std::move(found_);
  }

 private:
  // Letter case counts only if it tells channels apart.
  [[nodiscard]] const ChannelList* find_name(std::string_view name) const {
    if (const auto exact = exact_.find(name); exact != exact_.end()) return &exact->second;
    const auto similar = any_case_.find(lower_case(name));
    return similar == any_case_.end() ? nullptr : &similar->second;
  }

  void add_set(std::string_view item) {
    const std::string lower = lower_case(item);
    const ChannelList all = index_range(0, channels_.size());
    const ChannelList signals = those_that(channels_, all, is_signal);
    ChannelList set;
    if (lower.starts_with(type_prefix)) {
      set = of_type(signals, parse_channel_type(trim(item.substr(type_prefix.size()))));
    } else if (lower.starts_with(shank_prefix)) {
      set = on_shanks(signals, trim(item.substr(shank_prefix.size())));
    } else if (lower.find('*') != std::string::npos) {
      // A trigger is matched only by a pattern that matches no signal.
      const auto is_match = [&](const Channel& channel) {
        return channel.kind != ChannelKind::annotation && matches(lower_case(channel.name), lower);
      };
      set = those_that(channels_, signals, is_match);
      if (set.empty()) set = those_that(channels_, all, is_match);
    }
    if (set.empty()) refuse(item);
    found_.insert(found_.end(), set.begin(), set.end());
  }

  [[nodiscard]] ChannelList of_type(const ChannelList& signals, ChannelType type) const {
    ChannelList set =
        those_that(channels_, signals, [&](const Channel& each) { return each.type == type; });
    if (!set.empty()) return set;
    std::set<std::string_view> present;
    for (const std::size_t index : signals) present.insert(name_of(channels_[index].type));
    throw InvalidArgument(fmt::format("no channel has the type {}, only {}; set types with {}",
                                      name_of(type), fmt::join(present, ", "),
                                      option_name("types")));
  }

  [[nodiscard]] ChannelList on_shanks(const ChannelList& signals, std::string_view shanks) const {
    const ChannelList sites = those_that(channels_, signals, [](const Channel& each) {
      return each.type == ChannelType::ephys || each.position || each.shank != 0;
    });
    const std::vector<std::size_t> numbers = numbers_of(shanks);
    ChannelList set = those_that(channels_, sites, [&](const Channel& each) {
      return std::ranges::binary_search(numbers, each.shank);
    });
    if (!set.empty()) return set;
    std::set<std::size_t> present;
    for (const std::size_t index : sites) present.insert(channels_[index].shank);
    throw InvalidArgument(fmt::format(
        "no channel is on shank '{}'; {}", shanks,
        present.empty() ? fmt::format("give the probe's layout with {}", option_name("positions"))
                        : fmt::format("the shanks are {}", fmt::join(present, ", "))));
  }

  void add_number(std::size_t number, const std::string& spelling, std::string_view item) {
    const ChannelList* const named = find_name(spelling);
    if (named == nullptr) {
      add_index(number, item);
      first_index_ = first_index_.value_or(number);
      return;
    }
    found_.insert(found_.end(), named->begin(), named->end());
    if (*named != ChannelList{number}) first_name_ = first_name_.value_or(number);
  }

  void add_index(std::size_t index, std::string_view item) {
    if (index >= channels_.size()) refuse(item);
    found_.push_back(index);
  }

  [[noreturn]] void refuse(std::string_view item) const {
    throw InvalidArgument(fmt::format(
        "there is no channel '{}'; give names ({}), numbers from 0 to {}, or ranges such as 0-3",
        item, list_names(channels_, index_range(0, channels_.size())), channels_.size() - 1));
  }

  std::span<const Channel> channels_;
  std::unordered_map<std::string_view, ChannelList> exact_;
  std::unordered_map<std::string, ChannelList> any_case_;
  ChannelList found_;
  std::optional<std::size_t> first_name_;   // A number that was the name of another channel.
  std::optional<std::size_t> first_index_;  // A number that was no channel's name.
};

ChannelList filterable_picks(std::span<const Channel> channels, const ChannelList& picked) {
  for (const std::size_t index : picked) {
    if (channels[index].kind != ChannelKind::annotation) continue;
    throw InvalidArgument(fmt::format("channel {}, '{}', holds text and cannot be filtered", index,
                                      channels[index].name));
  }
  return those_that(channels, picked,
                    [](const Channel& channel) { return channel.kind != ChannelKind::unused; });
}

ChannelList signals_to_filter(std::span<const Channel> channels, const ChannelList& candidates) {
  const ChannelList signals = those_that(channels, candidates, is_signal);
  const ChannelList waves = those_that(
      channels, signals, [](const Channel& each) { return each.type != ChannelType::level; });
  return waves.empty() ? signals : waves;
}

}  // namespace

ChannelList index_range(std::size_t first, std::size_t count) {
  ChannelList indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

ChannelList without(std::size_t channels, const ChannelList& some, const ChannelList& skipped) {
  std::vector<char> seen(channels);
  for (const std::size_t index : skipped) seen[index] = 1;
  ChannelList kept;
  for (const std::size_t index : some) {
    if (std::exchange(seen[index], 1) == 0) kept.push_back(index);
  }
  return kept;
}

ChannelList find_channels(std::span<const Channel> channels, std::span<const std::string> items,
                          std::vector<std::string>& warnings) {
  if (items.empty()) return {};
  ChannelFinder finder(channels);
  for (const std::string& item : items) finder.add(trim(item));
  return std::move(finder).finish(warnings);
}

bool is_set_of_channels(std::string_view item) {
  const std::string lower = lower_case(trim(item));
  return lower.starts_with(type_prefix) || lower.starts_with(shank_prefix) ||
         lower.find('*') != std::string::npos;
}

ChannelList channels_to_filter(std::span<const Channel> channels, const ChannelList& picked,
                               const ChannelList& skipped) {
  const ChannelList all = index_range(0, channels.size());
  const ChannelList left = without(channels.size(), picked.empty() ? all : picked, skipped);
  ChannelList chosen =
      picked.empty() ? signals_to_filter(channels, left) : filterable_picks(channels, left);
  if (chosen.empty()) {
    throw InvalidArgument(fmt::format("no signal channel is left to filter; there are {}",
                                      list_names(channels, all)));
  }
  return chosen;
}

ChannelList neural_or_all(std::span<const Channel> channels, const ChannelList& some) {
  const ChannelList neural = those_that(channels, some, [](const Channel& channel) {
    return channel.type == ChannelType::eeg || channel.type == ChannelType::ephys;
  });
  return neural.empty() ? some : neural;
}

ChannelList good_ones(std::span<const Channel> channels, const ChannelList& some) {
  return those_that(channels, some, [](const Channel& channel) { return !channel.bad; });
}

std::string list_names(std::span<const Channel> channels, const ChannelList& some) {
  constexpr std::size_t most = 6;
  std::vector<std::string_view> names;
  for (const std::size_t index : std::span(some).first(std::min(most, some.size()))) {
    names.emplace_back(channels[index].name);
  }
  return fmt::format("{}{}", fmt::join(names, ", "),
                     some.size() > most ? fmt::format(" and {} more", some.size() - most) : "");
}

}  // namespace firth::dsp
