#include "formats/spikeglx/units.hpp"

#include <algorithm>
#include <utility>

#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view new_unit_key = "firthUnit";
constexpr std::string_view new_gain_key = "firthUnitsPerCount";
constexpr std::string_view new_scale_channels_key = "firthUnitChannels";

std::vector<std::int64_t> listed_with_new_scale(const SpikeglxMeta& meta) {
  return channel_list(meta.find(new_scale_channels_key).value_or(""));
}

// By this job or an earlier one.
std::vector<std::int64_t> columns_with_new_scale(const SpikeglxMeta& meta,
                                                 const RecordingInfo& info,
                                                 const OutputRequest& request) {
  const std::vector<std::int64_t> earlier = listed_with_new_scale(meta);
  std::vector<std::int64_t> columns;
  for (std::int64_t i = 0; std::cmp_less(i, request.channels.size()); ++i) {
    if (!keeps_scale(info, request.channels[i]) || std::ranges::binary_search(earlier, i)) {
      columns.push_back(i);
    }
  }
  return columns;
}

}  // namespace

void read_new_scale(const SpikeglxMeta& meta, std::span<Channel> channels) {
  const std::optional<double> gain = meta.positive(new_gain_key);
  for (const std::int64_t index : listed_with_new_scale(meta)) {
    if (!gain || index < 0 || std::cmp_greater_equal(index, channels.size())) continue;
    channels[index].gain = *gain;
    channels[index].unit = decode_field(meta.find(new_unit_key).value_or(""));
  }
}

bool can_state_new_scale(const SpikeglxMeta& meta, const RecordingInfo& info,
                         const OutputRequest& request) {
  if (keeps_scales(info, request)) return true;
  const std::vector<std::int64_t> columns = columns_with_new_scale(meta, info, request);
  const Channel& first = request.channels[columns.front()].description;
  return std::ranges::all_of(columns, [&](std::int64_t column) {
    const Channel& each = request.channels[column].description;
    return each.unit == first.unit && each.gain == first.gain && each.gain > 0 &&
           each.baseline == 0;
  });
}

void state_new_scale(SpikeglxMeta& meta, const RecordingInfo& info, const OutputRequest& request) {
  if (keeps_scales(info, request)) return;
  const std::vector<std::int64_t> columns = columns_with_new_scale(meta, info, request);
  const Channel& first = request.channels[columns.front()].description;
  meta.set(new_unit_key, first.unit);
  meta.set(new_scale_channels_key, channel_list_text(columns));
  meta.set(new_gain_key, plain_decimal(first.gain));
}

void renumber_new_scale(SpikeglxMeta& meta, std::span<const std::int64_t> kept) {
  const std::vector<std::int64_t> before = listed_with_new_scale(meta);
  std::vector<std::int64_t> after;
  for (std::int64_t i = 0; i < std::ssize(kept); ++i) {
    if (std::ranges::binary_search(before, kept[i])) after.push_back(i);
  }
  if (!before.empty()) meta.set(new_scale_channels_key, channel_list_text(after));
}

void coarsen_new_scale(SpikeglxMeta& meta, double factor) {
  const std::optional<double> gain = meta.positive(new_gain_key);
  if (gain) meta.set(new_gain_key, plain_decimal(*gain * factor));
}

}  // namespace firth::formats
