#include "formats/fif/layout.hpp"

#include <algorithm>

#include "formats/fif/tags.hpp"

namespace firth::formats::fif {
namespace {

// Places in a file are signed 32-bit numbers. The rest is for what follows the last full buffer.
constexpr std::uint64_t most_part_bytes = (2ULL << 30U) - (1U << 20U);

// A second, as MNE has it, but worth a system call, and no burden to a reader that takes it whole.
std::size_t frames_in_buffer(std::size_t frame_bytes, double rate) {
  const auto size = static_cast<double>(frame_bytes);
  return static_cast<std::size_t>(std::max(1.0, std::clamp(rate, 0x1p14 / size, 0x1p22 / size)));
}

}  // namespace

FrameLayout::FrameLayout(std::span<const Stretch> stretches, std::size_t frame_bytes, double rate,
                         const std::function<std::size_t(std::size_t)>& head_size)
    : frame_bytes_(frame_bytes), buffer_frames_(frames_in_buffer(frame_bytes, rate)) {
  const std::uint64_t buffer_bytes = head_bytes + (buffer_frames_ * frame_bytes);
  Run next{.first_sample = stretches.front().first_sample, .offset = head_size(0)};
  const auto add = [&](std::uint64_t frames) {
    next.frames = frames;
    runs_.push_back(next);
    next = {.first = next.first + frames,
            .first_sample = next.first_sample + static_cast<std::int64_t>(frames),
            .part = next.part,
            .offset = end_of(next)};
  };
  for (const auto& [frames, first_sample] : stretches) {
    const std::uint64_t end = next.first + frames;
    // A skip counts in lengths of the buffer after it, so that holds one frame. Both stay in the
    // same part, since MNE drops a skip at the start of one.
    if (first_sample > next.first_sample && frames > 0) {
      next.skipped = first_sample - next.first_sample;
      next.first_sample = first_sample;
      next.offset += skip_bytes;
      add(1);
    }
    while (next.first < end) {
      if (next.offset + buffer_bytes > most_part_bytes) next.offset = head_size(++next.part);
      add(std::min(end - next.first,
                   (most_part_bytes - next.offset) / buffer_bytes * buffer_frames_));
    }
  }
}

const Run& FrameLayout::run_of(std::uint64_t frame) const {
  return *std::prev(std::ranges::upper_bound(runs_, frame, {}, &Run::first));
}

std::uint64_t FrameLayout::offset_of(const Run& run, std::uint64_t frame) const {
  return run.offset + (((frame / buffer_frames_) + 1) * head_bytes) + (frame * frame_bytes_);
}

std::uint64_t FrameLayout::end_of(const Run& run) const {
  return offset_of(run, run.frames - 1) + frame_bytes_;
}

}  // namespace firth::formats::fif
