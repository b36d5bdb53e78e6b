#include "formats/spikeglx/subset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/spikeglx/units.hpp"

namespace firth::formats {
namespace {

// After its head, a map has an entry for each of the first `entries` saved channels. Any other,
// such as one of the whole probe, stays true as it is.
void cut_map(SpikeglxMeta& meta, std::string_view key, std::int64_t entries,
             std::span<const std::int64_t> kept) {
  const std::vector<std::string_view> map = meta.table(key);
  if (std::cmp_not_equal(map.size(), entries + 1)) return;
  std::string text = fmt::format("({})", map.front());
  for (const std::int64_t index : kept) {
    if (index < entries) text += fmt::format("({})", map[index + 1]);
  }
  meta.set(key, text);
}

void cut_header(SpikeglxMeta& meta, std::string_view counts_key,
                std::span<const std::int64_t> numbers, std::span<const std::int64_t> kept) {
  std::vector<std::int64_t> counts = integer_list(meta.find(counts_key).value_or(""), ',');
  const std::int64_t sites = counts[0] + (counts_key == "snsApLfSy" ? counts[1] : 0);
  cut_map(meta, "~snsChanMap", std::ssize(numbers), kept);
  cut_map(meta, "~snsGeomMap", sites, kept);
  cut_map(meta, "~snsShankMap", sites, kept);
  renumber_new_scale(meta, kept);

  std::int64_t end = 0;
  for (std::int64_t& count : counts) {
    const auto first = std::ranges::lower_bound(kept, end);
    end += count;
    count = std::ranges::lower_bound(kept, end) - first;
  }
  std::vector<std::int64_t> kept_numbers;
  for (const std::int64_t index : kept) kept_numbers.push_back(numbers[index]);
  meta.set(counts_key, fmt::to_string(fmt::join(counts, ",")));
  meta.set("nSavedChans", std::to_string(kept.size()));
  meta.set("snsSaveChanSubset", channel_list_text(kept_numbers));
}

}  // namespace

std::optional<SavedSubset> saved_subset(const SpikeglxMeta& meta, std::string_view counts_key,
                                        const RecordingInfo& info, const OutputRequest& request) {
  SavedSubset subset{meta, info, request};
  subset.info.channels.clear();
  std::vector<std::int64_t> kept;
  for (OutputChannel& channel : subset.request.channels) {
    if (!channel.source || (!kept.empty() && std::cmp_less(*channel.source, kept.back()))) {
      return std::nullopt;
    }
    subset.info.channels.push_back(info.channels[*channel.source]);
    kept.push_back(static_cast<std::int64_t>(*std::exchange(channel.source, kept.size())));
  }
  if (kept.size() == info.channels.size()) return subset;
  const std::vector<std::int64_t> numbers = acquisition_numbers(meta, info.channels.size());
  if (numbers.empty()) return std::nullopt;
  cut_header(subset.meta, counts_key, numbers, kept);
  return subset;
}

}  // namespace firth::formats
