#pragma once

#include <cstddef>

#include "dsp/rows/converter.hpp"

namespace firth::dsp {

/// A stage's recent input, as rows in an executor's memory.
///
/// Frames are appended to a buffer whose newest `keep` frames slide to the front when it is full.
class History {
 public:
  /// `converter` outlives it. It holds nothing until clear() or append() gives it `keep` frames.
  History(const schedule::Executor& executor, Converter& converter, std::size_t keep);

  /// The frames of each channel that a History allocates.
  [[nodiscard]] static std::size_t capacity(std::size_t keep) noexcept;

  /// The largest block that append() adds without dropping any of the `keep` frames before it.
  [[nodiscard]] std::size_t room() const noexcept { return rows_.frames - (2 * keep_); }

  /// At least the last `keep` frames, the newest last.
  [[nodiscard]] Samples frames() const noexcept { return rows_.slice_frames(0, end_); }

  /// Exactly those.
  [[nodiscard]] Samples kept() const noexcept { return frames().last_frames(keep_); }

  void append(const Samples& block);

  /// Adds `count` frames, at most `keep`, for the caller to fill. None of kept() is dropped.
  [[nodiscard]] Samples extend(std::size_t count);

  /// Makes it `keep` frames of zeros.
  void clear();

 private:
  Converter* converter_;
  std::size_t keep_;
  schedule::Memory memory_;
  Samples rows_;
  std::size_t end_;
};

}  // namespace firth::dsp
