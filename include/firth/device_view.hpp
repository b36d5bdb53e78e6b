// Views of multi-channel samples in an OpenCL buffer.
#pragma once

#include <cstddef>

#include "firth/opencl/buffer.hpp"
#include "firth/view.hpp"

namespace firth {

/// As View, for samples in a buffer, which it keeps alive. Offset and strides count samples.
struct DeviceView {
  RawBuffer buffer;
  std::ptrdiff_t offset = 0;  ///< Of the sample of channel 0 in frame 0.
  SampleType type = SampleType::float32;
  std::size_t channels = 0;
  std::size_t frames = 0;
  std::ptrdiff_t channel_stride = 0;
  std::ptrdiff_t frame_stride = 0;

  /// Frames [first, first + count), which must lie within the view.
  [[nodiscard]] DeviceView slice_frames(std::size_t first, std::size_t count) const noexcept {
    DeviceView slice = *this;
    slice.offset += static_cast<std::ptrdiff_t>(first) * frame_stride;
    slice.frames = count;
    return slice;
  }

  /// Channels [first, first + count), which must lie within the view.
  [[nodiscard]] DeviceView slice_channels(std::size_t first, std::size_t count) const noexcept {
    DeviceView slice = *this;
    slice.offset += static_cast<std::ptrdiff_t>(first) * channel_stride;
    slice.channels = count;
    return slice;
  }
};

namespace detail {

template <Sample T>
DeviceView view_of(const Buffer<T>& buffer, std::size_t channels, Layout layout) {
  const View shape = view_of<T>(nullptr, buffer.size(), channels, layout);
  return {buffer.template as<std::byte>(),
          0,
          shape.type,
          channels,
          shape.frames,
          shape.channel_stride,
          shape.frame_stride};
}

}  // namespace detail

/// Views a buffer as whole frames, one after another.
template <Sample T>
[[nodiscard]] DeviceView interleaved(const Buffer<T>& buffer, std::size_t channels) {
  return detail::view_of(buffer, channels, Layout::interleaved);
}

/// Views a buffer as channels of equal length, one after another.
template <Sample T>
[[nodiscard]] DeviceView planar(const Buffer<T>& buffer, std::size_t channels) {
  return detail::view_of(buffer, channels, Layout::planar);
}

}  // namespace firth
