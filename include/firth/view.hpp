// Sample types, and views of multi-channel samples in host memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <type_traits>

namespace firth {

enum class SampleType : std::uint8_t { int16, uint16, int32, float32, float64 };

/// Interleaved samples are stored frame by frame, planar ones channel by channel.
enum class Layout : std::uint8_t { interleaved, planar };

/// The size of one sample in bytes.
[[nodiscard]] constexpr std::size_t size_of(SampleType type) noexcept {
  if (type == SampleType::float64) return 8;
  return type == SampleType::int16 || type == SampleType::uint16 ? 2 : 4;
}

[[nodiscard]] constexpr bool is_integer(SampleType type) noexcept {
  return type != SampleType::float32 && type != SampleType::float64;
}

/// "int16", "float32" and so on.
[[nodiscard]] std::string_view name_of(SampleType type) noexcept;

/// The inverse of name_of(). Throws InvalidArgument, listing the names.
[[nodiscard]] SampleType parse_sample_type(std::string_view name);

/// A C++ type that samples can have.
template <class T>
concept Sample = std::same_as<T, std::int16_t> || std::same_as<T, std::uint16_t> ||
                 std::same_as<T, std::int32_t> || std::same_as<T, float> || std::same_as<T, double>;

template <Sample T>
inline constexpr SampleType sample_type_of = std::same_as<T, std::int16_t>    ? SampleType::int16
                                             : std::same_as<T, std::uint16_t> ? SampleType::uint16
                                             : std::same_as<T, std::int32_t>  ? SampleType::int32
                                             : std::same_as<T, float>         ? SampleType::float32
                                                                              : SampleType::float64;

/// Channels × frames of samples that someone else owns. Use it as View or ConstView.
///
/// Strides count samples, not bytes, and may be negative. `data` is aligned for its sample type.
template <class Void>
struct BasicView {
  Void* data = nullptr;  ///< The sample of channel 0 in frame 0.
  SampleType type = SampleType::float32;
  std::size_t channels = 0;
  std::size_t frames = 0;
  std::ptrdiff_t channel_stride = 0;
  std::ptrdiff_t frame_stride = 0;

  /// The address of one sample.
  [[nodiscard]] Void* at(std::size_t channel, std::size_t frame) const noexcept {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    const std::ptrdiff_t index = (static_cast<std::ptrdiff_t>(channel) * channel_stride) +
                                 (static_cast<std::ptrdiff_t>(frame) * frame_stride);
    return static_cast<Byte*>(data) + (index * static_cast<std::ptrdiff_t>(size_of(type)));
  }

  /// Frames [first, first + count), which must lie within the view.
  [[nodiscard]] BasicView slice_frames(std::size_t first, std::size_t count) const noexcept {
    return {count == 0 ? data : at(0, first), type, channels, count, channel_stride, frame_stride};
  }

  /// Channels [first, first + count), which must lie within the view.
  [[nodiscard]] BasicView slice_channels(std::size_t first, std::size_t count) const noexcept {
    return {frames == 0 ? data : at(first, 0), type, count, frames, channel_stride, frame_stride};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): adds const, as pointers do.
  operator BasicView<const void>() const noexcept
    requires(!std::is_const_v<Void>)
  {
    return {data, type, channels, frames, channel_stride, frame_stride};
  }
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// A view of samples that follow each other with no gaps.
template <class Void>
  requires std::is_void_v<Void>
[[nodiscard]] BasicView<Void> dense_view(Void* data, SampleType type, std::size_t channels,
                                         std::size_t frames, Layout layout) noexcept {
  if (layout == Layout::interleaved) {
    return {data, type, channels, frames, 1, static_cast<std::ptrdiff_t>(channels)};
  }
  return {data, type, channels, frames, static_cast<std::ptrdiff_t>(frames), 1};
}

namespace detail {

/// samples / channels. Throws InvalidArgument unless that is a whole number.
std::size_t whole_frames(std::size_t samples, std::size_t channels);

template <class T>
  requires Sample<std::remove_const_t<T>>
auto view_of(T* data, std::size_t samples, std::size_t channels, Layout layout) {
  using Void = std::conditional_t<std::is_const_v<T>, const void, void>;
  return dense_view<Void>(data, sample_type_of<std::remove_const_t<T>>, channels,
                          whole_frames(samples, channels), layout);
}

}  // namespace detail

/// Views a vector, array or span as whole frames, one after another.
template <class Samples>
  requires requires(Samples& samples) { std::data(samples); }
[[nodiscard]] auto interleaved(Samples&& samples, std::size_t channels) {
  return detail::view_of(std::data(samples), std::size(samples), channels, Layout::interleaved);
}

/// Views a vector, array or span as channels of equal length, one after another.
template <class Samples>
  requires requires(Samples& samples) { std::data(samples); }
[[nodiscard]] auto planar(Samples&& samples, std::size_t channels) {
  return detail::view_of(std::data(samples), std::size(samples), channels, Layout::planar);
}

}  // namespace firth
