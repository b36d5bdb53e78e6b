#include "formats/edf/source.hpp"

#include <algorithm>
#include <numeric>

#include "formats/edf/prefilter.hpp"

namespace firth::formats {

std::vector<FilterNote> EdfFileReader::stated_bands() const {
  std::vector<FilterNote> bands;
  for (std::size_t i = 0; i < info().channels.size(); ++i) {
    bands.push_back(prefilter_band(source().header.field(EdfField::prefilter, place_of(i))));
  }
  return bands;
}

std::size_t most_frames_per_record(const RecordingInfo& info) {
  std::size_t most = 0;
  for (const Channel& channel : info.channels) {
    if (channel.kind != ChannelKind::annotation) most = std::max(most, channel.frames_per_record);
  }
  return most;
}

std::size_t common_frames_per_record(const RecordingInfo& info) {
  std::size_t common = 0;
  for (const Channel& channel : info.channels) {
    if (channel.kind == ChannelKind::annotation) continue;
    common = std::gcd(common, channel.frames_per_record);
  }
  return common;
}

}  // namespace firth::formats
