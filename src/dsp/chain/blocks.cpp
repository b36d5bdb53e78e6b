#include "dsp/chain/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::dsp {
namespace {

// Searching more than this takes longer than asking a device what it has clipped.
constexpr std::size_t most_searched_bytes = 128 << 10;

// Host addresses, or positions in a buffer.
struct ByteSpan {
  std::intptr_t begin;
  std::intptr_t end;
};

ByteSpan byte_span(const Samples& samples) {
  const auto across = static_cast<std::ptrdiff_t>(samples.channels - 1) * samples.channel_stride;
  const auto along = static_cast<std::ptrdiff_t>(samples.frames - 1) * samples.frame_stride;
  const auto size = static_cast<std::ptrdiff_t>(size_of(samples.type));
  const auto first = reinterpret_cast<std::intptr_t>(samples.host) + (samples.offset * size);
  constexpr std::ptrdiff_t none = 0;
  return {first + ((std::min(across, none) + std::min(along, none)) * size),
          first + ((std::max(across, none) + std::max(along, none) + 1) * size)};
}

// A buffer may be a slice of another.
ByteSpan span_in_whole(const Samples& samples) {
  const auto origin =
      static_cast<std::intptr_t>(samples.buffer == nullptr ? 0 : samples.buffer->memory().origin);
  const ByteSpan span = byte_span(samples);
  return {origin + span.begin, origin + span.end};
}

void check_memory(const Samples& block, std::string_view role) {
  if (block.buffer != nullptr) {
    const auto [begin, end] = byte_span(block);
    if (begin >= 0 && static_cast<std::size_t>(end) <= block.buffer->size()) return;
    throw InvalidArgument(fmt::format("the {} spans bytes {} to {} of a buffer that has {}", role,
                                      begin, end, block.buffer->size()));
  }
  if (block.host == nullptr) throw InvalidArgument(fmt::format("the {} has no data", role));
  if (reinterpret_cast<std::uintptr_t>(block.host) % size_of(block.type) != 0) {
    throw InvalidArgument(
        fmt::format("the {} is not aligned for {} samples", role, name_of(block.type)));
  }
}

void check_context(const RawBuffer& buffer, std::string_view role,
                   const std::optional<Queue>& queue) {
  if (!queue) {
    throw InvalidArgument(
        "a DeviceView needs a Fir, Reference or Chain that was made with a Queue of its context");
  }
  if (!schedule::can_reach(*queue, buffer)) {
    throw InvalidArgument(
        fmt::format("the {} is in another context than the stream's queue", role));
  }
}

}  // namespace

void check_block(const Samples& block, std::string_view role, std::size_t channels,
                 std::size_t frames, const std::optional<Queue>& queue) {
  if (block.channels != channels) {
    throw InvalidArgument(fmt::format("the {} has {} channels, but the stream has {}", role,
                                      with_commas(block.channels), with_commas(channels)));
  }
  if (block.frames < frames) {
    throw InvalidArgument(fmt::format("the {} has room for {} frames, but {} are due", role,
                                      with_commas(block.frames), with_commas(frames)));
  }
  if (frames == 0) return;
  check_memory(block.slice_frames(0, frames), role);
  if (block.buffer != nullptr) check_context(*block.buffer, role, queue);
}

bool may_overlap(const Samples& a, const Samples& b) noexcept {
  if (a.frames == 0 || b.frames == 0) return false;
  if (a.buffer != nullptr && a.buffer->memory().whole() != b.buffer->memory().whole()) return false;
  const ByteSpan first = span_in_whole(a);
  const ByteSpan second = span_in_whole(b);
  return first.begin < second.end && second.begin < first.end;
}

bool coincide(const Samples& a, const Samples& b) noexcept {
  const bool same_start =
      a.buffer == nullptr ? a.host == b.host : a.buffer->native() == b.buffer->native();
  return same_start && a.offset == b.offset && size_of(a.type) == size_of(b.type) &&
         a.channel_stride == b.channel_stride && a.frame_stride == b.frame_stride;
}

bool may_reach_limits(const Samples& block, IntegerRange range) noexcept {
  const std::size_t bytes = block.packed_bytes();
  if (bytes == 0) return false;
  const auto [begin, end] = byte_span(block);
  if (block.buffer != nullptr || block.type != SampleType::int16 || bytes > most_searched_bytes ||
      std::cmp_not_equal(end - begin, bytes) || block.channel_stride < 0 ||
      block.frame_stride < 0) {
    return true;
  }
  const std::span values(static_cast<const std::int16_t*>(block.view().data),
                         block.channels * block.frames);
  std::int16_t least = values.front();
  std::int16_t most = least;
  for (const std::int16_t value : values) {  // Unlike std::minmax_element, this is vectorised.
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return least <= range.low || most >= range.high;
}

void check_output(const Samples& block, std::size_t channels, std::size_t frames,
                  const std::optional<Queue>& queue) {
  check_block(block, "output", channels, frames, queue);
  if (frames > 0 &&
      ((channels > 1 && block.channel_stride == 0) || (frames > 1 && block.frame_stride == 0))) {
    throw InvalidArgument(
        "the output has a stride of 0, so its samples would overwrite each other");
  }
}

}  // namespace firth::dsp
