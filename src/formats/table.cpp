#include "formats/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/sample_dispatch.hpp"
#include "firth/error.hpp"

namespace firth::formats {
namespace {

bool has_scale(const Channel& channel) {
  return channel.gain != 1 || channel.baseline != 0;
}

template <class T>
void scale_frames(View all, const std::vector<double>& gains) {
  for (std::size_t frame = 0; frame < all.frames; ++frame) {
    T* const samples = static_cast<T*>(all.at(0, frame));
    for (std::size_t i = 0; i < gains.size(); ++i) {
      T& sample = samples[static_cast<std::ptrdiff_t>(i) * all.channel_stride];
      sample = static_cast<T>(sample * gains[i]);
    }
  }
}

}  // namespace

SampleType table_type(const RecordingInfo& info, const OutputRequest& request) {
  const SampleType type = request.type.value_or(request.float_type);
  const auto is_scaled = [&](const OutputChannel& output) {
    return has_scale(output.description) &&
           (!output.source || has_scale(info.channels[*output.source]));
  };
  if (is_integer(type) && std::ranges::any_of(request.channels, is_scaled)) {
    throw InvalidArgument(
        fmt::format("{}: holds physical units, which {} would round away; use float32 or float64",
                    request.path.string(), name_of(type)));
  }
  return type;
}

PhysicalScale::PhysicalScale(const OutputRequest& request) {
  if (is_integer(request.type.value_or(request.float_type)) ||
      std::ranges::none_of(request.channels, has_scale, &OutputChannel::description)) {
    return;
  }
  for (const OutputChannel& output : request.channels) gains_.push_back(output.description.gain);
}

void PhysicalScale::apply(const Block& block, std::size_t frames) const {
  if (gains_.empty()) return;
  const View all = block.all().slice_frames(0, frames);
  with_real_type(all.type, [&]<class T>(T) { scale_frames<T>(all, gains_); });
}

}  // namespace firth::formats
