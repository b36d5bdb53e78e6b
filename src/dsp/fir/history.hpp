#pragma once

#include <cstddef>

#include "dsp/backend.hpp"

namespace firth::dsp {

/// A stream's recent input, as rows in a back end's memory: the stream's only state.
///
/// Frames are appended to a buffer whose newest `keep` frames slide to the front when it is full.
class History {
 public:
  /// Starts as `keep` frames of zeros.
  History(Backend& backend, std::size_t keep);

  /// The frames of each channel that a History allocates.
  [[nodiscard]] static std::size_t capacity(std::size_t keep) noexcept;

  /// The largest block that append() adds without dropping any of the `keep` frames before it.
  [[nodiscard]] std::size_t room() const noexcept { return rows_.samples.frames - (2 * keep_); }

  /// At least the last `keep` frames, the newest last.
  [[nodiscard]] Samples frames() const noexcept { return rows_.samples.slice_frames(0, end_); }

  void append(const Samples& block);

  /// Goes back to zeros.
  void clear();

 private:
  Backend* backend_;
  std::size_t keep_;
  OwnedRows rows_;
  std::size_t end_ = 0;
};

}  // namespace firth::dsp
