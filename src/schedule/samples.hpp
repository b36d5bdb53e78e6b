#pragma once

#include <cstddef>
#include <cstdlib>

#include "firth/device_view.hpp"
#include "firth/view.hpp"

namespace firth::schedule {

/// A strided view of samples that may be in host memory or in an OpenCL buffer.
///
/// *Rows* are the form that kernels compute on: samples of the working precision, centred, with
/// each channel's frames next to each other.
struct Samples {
  void* host = nullptr;               ///< Null if the samples are in `buffer`.
  const RawBuffer* buffer = nullptr;  ///< Null if the samples are at `host`.
  std::ptrdiff_t offset = 0;          ///< Samples from the start of either to the first one.
  SampleType type = SampleType::float32;
  std::size_t channels = 0;
  std::size_t frames = 0;
  std::ptrdiff_t channel_stride = 0;
  std::ptrdiff_t frame_stride = 0;
  bool centred = false;  ///< The baseline has been taken off.

  /// The caller keeps track of which samples may be written.
  [[nodiscard]] static Samples of(ConstView view) noexcept {
    return {.host = const_cast<void*>(view.data),  // NOLINT(*-const-cast)
            .type = view.type,
            .channels = view.channels,
            .frames = view.frames,
            .channel_stride = view.channel_stride,
            .frame_stride = view.frame_stride};
  }

  /// The result points into `view`.
  [[nodiscard]] static Samples of(const DeviceView& view) noexcept {
    return {nullptr,       &view.buffer, view.offset,         view.type,
            view.channels, view.frames,  view.channel_stride, view.frame_stride};
  }

  /// Rows in host memory, `stride` samples apart.
  [[nodiscard]] static Samples rows(void* data, SampleType type, std::size_t channels,
                                    std::size_t frames, std::size_t stride) noexcept {
    return {data, nullptr, 0, type, channels, frames, static_cast<std::ptrdiff_t>(stride), 1, true};
  }

  /// Whether a frame's samples lie closer together than a channel's.
  [[nodiscard]] bool is_interleaved() const noexcept {
    return frames > 0 && channels > 1 && std::abs(channel_stride) < std::abs(frame_stride);
  }

  /// For samples in host memory, and not empty.
  [[nodiscard]] View view() const noexcept {
    void* first =
        static_cast<std::byte*>(host) + (offset * static_cast<std::ptrdiff_t>(size_of(type)));
    return {first, type, channels, frames, channel_stride, frame_stride};
  }

  [[nodiscard]] std::size_t packed_bytes() const noexcept {
    return channels * frames * size_of(type);
  }

  /// Samples of this shape, type and order at `data`, with no gaps between them.
  [[nodiscard]] View packed_at(void* data) const noexcept {
    return dense_view(data, type, channels, frames,
                      is_interleaved() ? Layout::interleaved : Layout::planar);
  }

  [[nodiscard]] Samples slice_frames(std::size_t first, std::size_t count) const noexcept {
    Samples slice = *this;
    slice.offset += static_cast<std::ptrdiff_t>(first) * frame_stride;
    slice.frames = count;
    return slice;
  }

  [[nodiscard]] Samples last_frames(std::size_t count) const noexcept {
    return slice_frames(frames - count, count);
  }

  [[nodiscard]] Samples slice_channels(std::size_t first, std::size_t count) const noexcept {
    Samples slice = *this;
    slice.offset += static_cast<std::ptrdiff_t>(first) * channel_stride;
    slice.channels = count;
    return slice;
  }
};

}  // namespace firth::schedule
