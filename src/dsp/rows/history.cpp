#include "dsp/rows/history.hpp"

#include <algorithm>

namespace firth::dsp {

History::History(const schedule::Executor& executor, Converter& converter, std::size_t keep)
    : converter_(&converter),
      keep_(keep),
      rows_(executor.rows(memory_, converter.conversion().real,
                          converter.conversion().in_channels(), capacity(keep))),
      end_(keep) {}

// Twice `keep`, so that a slide is one copy, and room for any block that is too short to pay for a
// transform as long as the taps.
std::size_t History::capacity(std::size_t keep) noexcept {
  return (2 * keep) + std::max<std::size_t>(keep / 4, 256);
}

void History::append(const Samples& block) {
  if (block.frames > room() && block.frames >= keep_) {
    end_ = keep_;
    converter_->copy(block.last_frames(keep_), kept());
  } else {
    converter_->copy(block, extend(block.frames));
  }
}

Samples History::extend(std::size_t count) {
  if (end_ + count > rows_.frames) {
    // No copy may overlap itself.
    const std::size_t distance = end_ - keep_;
    for (std::size_t first = 0; first < keep_; first += distance) {
      const std::size_t length = std::min(distance, keep_ - first);
      converter_->copy(kept().slice_frames(first, length), rows_.slice_frames(first, length));
    }
    end_ = keep_;
  }
  end_ += count;
  return frames().last_frames(count);
}

void History::clear() {
  end_ = keep_;
  converter_->clear(frames());
}

}  // namespace firth::dsp
