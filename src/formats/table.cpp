#include "formats/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "firth/error.hpp"

namespace firth::formats {
namespace {

bool has_scale(const RecordingInfo& info, const OutputRequest& request) {
  return std::any_of(request.channels.begin(), request.channels.end(), [&](OutputChannel output) {
    const Channel& channel = info.channels[output.source];
    return channel.gain != 1 || channel.baseline != 0;
  });
}

template <class T>
void scale_frames(T* samples, std::size_t frames, const std::vector<double>& gains) {
  const std::size_t channels = gains.size();
  for (const T* const end = samples + (frames * channels); samples != end; samples += channels) {
    for (std::size_t i = 0; i < channels; ++i) samples[i] = static_cast<T>(samples[i] * gains[i]);
  }
}

}  // namespace

SampleType table_type(const RecordingInfo& info, const OutputRequest& request) {
  const SampleType type = request.type.value_or(request.float_type);
  if (is_integer(type) && has_scale(info, request)) {
    throw InvalidArgument(
        fmt::format("{}: holds physical units, which {} would round away; use float32 or float64",
                    request.path.string(), name_of(type)));
  }
  return type;
}

PhysicalScale::PhysicalScale(const RecordingInfo& info, const OutputRequest& request) {
  if (!has_scale(info, request)) return;
  for (const OutputChannel& output : request.channels) {
    gains_.push_back(info.channels[output.source].gain);
  }
}

void PhysicalScale::apply(const Block& block, std::size_t frames) const {
  if (gains_.empty()) return;
  const View first = block.column(0);
  if (first.type == SampleType::float32) {
    scale_frames(static_cast<float*>(first.data), frames, gains_);
  } else {
    scale_frames(static_cast<double*>(first.data), frames, gains_);
  }
}

}  // namespace firth::formats
