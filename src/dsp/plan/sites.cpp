#include "dsp/plan/sites.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::dsp {

bool are_on_probe(std::span<const Channel> channels, const ChannelList& some) {
  static constexpr double least_rate_for_spikes = 10'000;
  const auto any = [&](const auto& predicate) {
    return std::ranges::any_of(some, [&](std::size_t index) { return predicate(channels[index]); });
  };
  if (any([](const Channel& each) { return each.type == ChannelType::ephys; })) return true;
  if (any([](const Channel& each) { return each.type == ChannelType::eeg; })) return false;
  if (any([](const Channel& each) { return each.position.has_value(); })) {
    return !any([](const Channel& each) { return each.position && each.position->z != 0; });
  }
  return any(
      [](const Channel& each) { return each.adc_delay || each.rate >= least_rate_for_spikes; });
}

void require_positions(std::span<const Channel> channels, const ChannelList& some,
                       std::string_view purpose) {
  ChannelList lacking = some;
  std::erase_if(lacking, [&](std::size_t index) {
    const std::optional<Position>& at = channels[index].position;
    return at && std::isfinite(std::hypot(at->x, at->y, at->z));
  });
  if (lacking.empty()) return;
  throw InvalidArgument(
      fmt::format("{} needs the positions of the channels, and there are none for {}; give {}",
                  purpose, list_names(channels, lacking), option_name("positions", "FILE")));
}

void require_probe(std::span<const Channel> channels, const ChannelList& some,
                   std::string_view purpose) {
  require_positions(channels, some, purpose);
  if (are_on_probe(channels, some)) return;
  throw InvalidArgument(fmt::format(
      "{} is for the sites of a probe, and these are EEG channels; if they are not, give {}",
      purpose, option_name("types", "*=ephys")));
}

void require_at_most(std::size_t most, const ChannelList& some, std::string_view purpose) {
  if (some.size() <= most) return;
  throw InvalidArgument(fmt::format("{} takes at most {} channels, not {}; choose some with {}",
                                    purpose, with_commas(most), with_commas(some.size()),
                                    option_name("pick")));
}

double distance_between(const Channel& a, const Channel& b) {
  const double x = a.position->x - b.position->x;
  const double y = a.position->y - b.position->y;
  const double z = a.position->z - b.position->z;
  // Unlike std::hypot, this is exact for sites on a grid whose distance is a whole number.
  return std::sqrt((x * x) + (y * y) + (z * z));
}

ChannelList by_depth(std::span<const Channel> channels, ChannelList some) {
  std::ranges::sort(some);
  if (std::ranges::is_sorted(some, {},
                             [&](std::size_t index) { return channels[index].position->y; })) {
    return some;
  }
  std::ranges::stable_sort(some, {}, [&](std::size_t index) {
    return std::pair(channels[index].position->y, channels[index].position->x);
  });
  return some;
}

}  // namespace firth::dsp
