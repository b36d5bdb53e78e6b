#include "dsp/fir/backlog.hpp"

#include <utility>

#include "base/copy_samples.hpp"

namespace firth::dsp {

void Backlog::stage(const Samples& block) {
  auto& [older, newer] = pages_;
  if (newer.frames >= keep_) {
    std::swap(older, newer);
    newer.blocks.clear();
    newer.frames = 0;
  }
  const std::size_t frame_bytes = block.channels * sizeof(double);  // Room for any type.
  if (newer.frames == 0) {
    // Short of `keep_` frames, and then the largest small block.
    newer.memory.reserve((History::capacity(keep_) - keep_) * frame_bytes);
    newer.blocks.reserve(divide_up(keep_, block.frames));
  }
  void* const place = newer.memory.as<std::byte>() + (newer.frames * frame_bytes);
  const View copy = block.packed_at(place);
  copy_samples(block.view(), copy, this_thread_);
  staged_ = Samples::of(copy);
  staged_.centred = block.centred;
}

void Backlog::commit() {
  Page& newer = pages_.back();
  newer.blocks.push_back(staged_);
  newer.frames += staged_.frames;
  frames_ += staged_.frames;
}

void Backlog::replay(Engine& engine) {
  engine.skip(frames_ - pages_[0].frames - pages_[1].frames);
  for (const Page& page : pages_) {
    for (const Samples& block : page.blocks) engine.record(block);
  }
  clear();
}

void Backlog::clear() noexcept {
  for (Page& page : pages_) {
    page.blocks.clear();
    page.frames = 0;
  }
  frames_ = 0;
}

}  // namespace firth::dsp
