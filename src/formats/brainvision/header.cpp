#include "formats/brainvision/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/brainvision/properties.hpp"
#include "formats/channels.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view vision_binary = "binary infos";
constexpr std::string_view vision_channel_section = "channel infos";
constexpr std::string_view vision_type_names = "INT_16 INT_32 IEEE_FLOAT_32";
constexpr std::array vision_types = {SampleType::int16, SampleType::int32, SampleType::float32};
constexpr std::size_t resolution_field = 2;
constexpr std::size_t unit_field = 3;

std::string channel_key(std::size_t channel) {
  return fmt::format("Ch{}", channel + 1);
}

// The place of a key's value among `choices`, which have spaces between.
std::size_t vision_choice(const VisionIni& header, std::string_view section, std::string_view key,
                          std::string_view choices, std::string_view otherwise) {
  std::string_view value = header.value(section, key);
  if (value.empty()) value = otherwise;
  const std::vector<std::string_view> known = split(choices, ' ');
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (lower_case(known[i]) == lower_case(value)) return i;
  }
  std::string list(choices);
  replace_all(list, " ", ", ");
  reject(header.name(), fmt::format("{} is {}; firth reads only {}", key, excerpt(value), list));
}

Channel vision_channel(const VisionIni& header, std::size_t index, double rate) {
  const std::string key = channel_key(index);
  const std::string_view entry = header.value(vision_channel_section, key);
  const std::vector<std::string_view> fields = channel_fields(header, index);
  const std::string_view unit = trim(fields[unit_field]);
  const std::optional<double> resolution =
      trim(fields[resolution_field]).empty() ? 1 : to_number(fields[resolution_field]);
  if (entry.empty() || !resolution || !(*resolution == 0 || std::isnormal(*resolution))) {
    reject(header.name(), fmt::format("{} is {}, and should be name,reference,resolution,unit", key,
                                      entry.empty() ? "missing" : excerpt(entry)));
  }
  const std::string name = fields[0].empty() ? std::to_string(index + 1) : header.decode(fields[0]);
  const std::string stated = unit.empty() ? "\u00B5V" : decode_unit(unit, header.encoding());
  return {.name = name,
          .unit = stated == vision_no_unit ? "" : stated,
          .kind = *resolution == 0 ? ChannelKind::unused : kind_from_label(name),
          .rate = rate,
          .gain = *resolution};
}

}  // namespace

double sampling_interval(const VisionIni& header) {
  const std::string_view text = header.value(vision_common, "SamplingInterval");
  const double interval = to_number(text).value_or(0);
  if (!(interval > 1e-6 && interval < 1e15)) {
    reject(header.name(),
           fmt::format("SamplingInterval is {}, and should be microseconds", excerpt(text)));
  }
  return interval;
}

std::vector<Channel> vision_channels(const VisionIni& header, double rate) {
  const std::string_view text = header.value(vision_common, "NumberOfChannels");
  const std::optional<std::int64_t> count = to_integer(text);
  if (!count) reject(header.name(), fmt::format("NumberOfChannels is {}", excerpt(text)));
  check_channel_count(header.name(), *count);
  if (!header.value(vision_channel_section, channel_key(*count)).empty()) {
    reject(header.name(), fmt::format("NumberOfChannels is {}, but more are listed", *count));
  }
  std::vector<Channel> channels;
  for (std::size_t index = 0; std::cmp_less(index, *count); ++index) {
    channels.push_back(vision_channel(header, index, rate));
  }
  set_types_from_labels(channels, ChannelType::eeg);
  read_properties(header, channels);
  return channels;
}

FrameArea vision_storage(const VisionIni& header) {
  const bool is_text =
      vision_choice(header, vision_common, "DataFormat", "BINARY ASCII", "BINARY") == 1;
  vision_choice(header, vision_common, "DataType", "TIMEDOMAIN", "TIMEDOMAIN");
  vision_choice(header, vision_binary, "UseBigEndianOrder", "NO", "NO");
  for (const char* key : {"DataOffset", "ChannelOffset", "SegmentHeaderSize", "TrailerSize"}) {
    vision_choice(header, vision_binary, key, "0", "0");
  }
  constexpr std::array layouts = {Layout::interleaved, Layout::planar};
  return {.type = is_text ? SampleType::float64
                          : vision_types[vision_choice(header, vision_binary, "BinaryFormat",
                                                       vision_type_names, "INT_16")],
          .layout = layouts[vision_choice(header, vision_common, "DataOrientation",
                                          "MULTIPLEXED VECTORIZED", "MULTIPLEXED")]};
}

// Where each channel of a vectorized file starts depends on its length, so that must be sure.
std::uint64_t vision_frames(const VisionIni& header, const os::File& file, const FrameArea& area,
                            std::vector<std::string>& warnings) {
  const std::uint64_t bytes = file.status().size;
  const bool vectorized = area.layout == Layout::planar;
  const std::uint64_t frames =
      vectorized ? count_frames(file.name(), bytes, area.channels, area.type)
                 : whole_frames(file.name(), bytes, area.shape().bytes_per_record(), warnings);
  const std::int64_t claimed = vision_count(header, "DataPoints");
  check_claimed_frames(header.name(), claimed);
  if (claimed <= 0 || std::cmp_equal(claimed, frames)) return frames;
  const std::string problem = fmt::format("holds {} frames where DataPoints in its header says {}",
                                          with_commas(frames), with_commas(claimed));
  if (vectorized) {
    reject(file.name(),
           problem +
               ", so where its channels start is in doubt; it is cut off, or the header is wrong");
  }
  warnings.push_back(fmt::format("{}: {}; those in the file are used", file.name(), problem));
  return frames;
}

std::int64_t vision_count(const VisionIni& header, std::string_view key) {
  return to_integer(header.value(vision_common, key)).value_or(0);
}

std::vector<std::string_view> channel_fields(const VisionIni& header, std::size_t channel) {
  std::vector<std::string_view> fields =
      split(header.value(vision_channel_section, channel_key(channel)), ',');
  fields.resize(unit_field + 1);
  return fields;
}

bool set_sample_type(VisionIni& header, SampleType type) {
  const auto* const found = std::ranges::find(vision_types, type);
  if (found == vision_types.end()) return false;
  header.set_or_add("Binary Infos", "BinaryFormat",
                    split(vision_type_names, ' ')[found - vision_types.begin()]);
  return true;
}

void set_resolution(VisionIni& header, std::size_t channel, std::string_view resolution) {
  const std::string key = channel_key(channel);
  const std::vector<std::string_view> old = split(header.value(vision_channel_section, key), ',');
  std::vector<std::string> fields(old.begin(), old.end());
  fields.resize(std::max(fields.size(), resolution_field + 1));
  fields[resolution_field] = resolution;
  header.set(vision_channel_section, key, join(fields, ','));
}

}  // namespace firth::formats
