#include "dsp/chain/input_log.hpp"

#include <algorithm>
#include <utility>

#include "base/copy_samples.hpp"

namespace firth::dsp {

Samples InputLog::Ring::from(std::uint64_t first, std::uint64_t last) const noexcept {
  const std::size_t place = first % frames.frames;
  return frames.slice_frames(place, std::min<std::uint64_t>(last - first, frames.frames - place));
}

void InputLog::drop_before(std::uint64_t frame) noexcept {
  start_ = std::max(start_, frame);
  end_ = std::max(end_, frame);
}

void InputLog::store(const Samples& block, std::uint64_t first) {
  for (std::size_t done = 0; done < block.frames;) {
    const Samples place = ring_.from(first + done, first + block.frames);
    copy_samples(block.slice_frames(done, place.frames).view(), place.view(), this_thread_);
    done += place.frames;
  }
}

void InputLog::append(const Samples& block) {
  const std::size_t needed = end_ - start_ + block.frames;
  if (needed > ring_.frames.frames) {
    Samples shape = block;
    shape.frames = needed + (needed / 4);
    Ring grown{AlignedBuffer(shape.packed_bytes()), {}};
    grown.frames = Samples::of(shape.packed_at(grown.memory.data()));
    const Ring old = std::exchange(ring_, std::move(grown));
    for (std::uint64_t frame = start_; frame < end_;) {
      const Samples some = old.from(frame, end_);
      store(some, frame);
      frame += some.frames;
    }
  }
  store(block, end_);
  end_ += block.frames;
}

}  // namespace firth::dsp
