#include "dsp/fir/history.hpp"

#include <algorithm>

namespace firth::dsp {

History::History(Backend& backend, std::size_t keep)
    : backend_(&backend), keep_(keep), rows_(backend.allocate(capacity(keep))) {
  clear();
}

// Twice `keep`, so that a slide never overlaps itself, and room for any block that is too short to
// pay for a transform as long as the taps.
std::size_t History::capacity(std::size_t keep) noexcept {
  return (2 * keep) + std::max<std::size_t>(keep / 4, 256);
}

void History::append(const Samples& block) {
  if (block.frames > room() && block.frames >= keep_) {
    backend_->copy(block.last_frames(keep_), rows_.samples.slice_frames(0, keep_));
    end_ = keep_;
    return;
  }
  for (std::size_t done = 0; done < block.frames;) {
    const std::size_t count = std::min(room(), block.frames - done);
    if (end_ + count > rows_.samples.frames) {
      backend_->copy(frames().last_frames(keep_), rows_.samples.slice_frames(0, keep_));
      end_ = keep_;
    }
    backend_->copy(block.slice_frames(done, count), rows_.samples.slice_frames(end_, count));
    end_ += count;
    done += count;
  }
}

void History::clear() {
  end_ = keep_;
  backend_->clear(frames());
}

}  // namespace firth::dsp
