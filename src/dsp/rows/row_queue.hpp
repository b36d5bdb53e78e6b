#pragma once

#include <array>
#include <cstddef>

#include "dsp/rows/converter.hpp"

namespace firth::dsp {

/// Frames that wait their turn, first in and first out, as rows in an executor's memory. Unlike a
/// History, it grows to hold whatever it is given.
class RowQueue {
 public:
  /// Both outlive it.
  RowQueue(const schedule::Executor& executor, Converter& converter, std::size_t channels);

  /// All that wait, the oldest first.
  [[nodiscard]] Samples frames() const noexcept { return rows_.slice_frames(first_, count_); }

  /// Adds `count` frames for the caller to fill. Earlier views of the queue are then void.
  [[nodiscard]] Samples push(std::size_t count);

  /// Drops the oldest.
  void pop(std::size_t count) noexcept;
  void clear() noexcept { pop(count_); }

 private:
  const schedule::Executor* executor_;
  Converter* converter_;
  std::array<schedule::Memory, 2> memory_;  // When one is full, the frames move to the other.
  std::size_t current_ = 0;
  Samples rows_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

}  // namespace firth::dsp
