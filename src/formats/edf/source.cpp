#include "formats/edf/source.hpp"

#include <algorithm>
#include <numeric>

namespace firth::formats {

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
