#include "dsp/rows/row_queue.hpp"

#include <algorithm>

namespace firth::dsp {

RowQueue::RowQueue(const schedule::Executor& executor, Converter& converter, std::size_t channels)
    : executor_(&executor),
      converter_(&converter),
      rows_(Samples::rows(nullptr, converter.conversion().real, channels, 0, 0)) {}

Samples RowQueue::push(std::size_t count) {
  if (first_ + count_ + count > rows_.frames) {
    // With room for half as many again as wait, a frame is moved twice at most on average.
    const std::size_t capacity = std::max(rows_.frames, count_ + (count_ / 2) + count);
    const Samples waiting = frames();
    if (count_ > 0) current_ ^= 1U;
    rows_ = executor_->rows(memory_[current_], rows_.type, rows_.channels, capacity);
    first_ = 0;
    converter_->copy(waiting, frames());
  }
  count_ += count;
  return frames().last_frames(count);
}

void RowQueue::pop(std::size_t count) noexcept {
  count_ -= count;
  first_ = count_ == 0 ? 0 : first_ + count;
}

}  // namespace firth::dsp
