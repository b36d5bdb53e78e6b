#pragma once

#include <cstddef>
#include <cstdint>

#include "base/aligned_buffer.hpp"
#include "base/thread_pool.hpp"
#include "dsp/rows/conversion.hpp"

namespace firth::dsp {

/// A copy in host memory of frames [start(), end()) of a chain's input, as they were stored. It is
/// what one executor needs to take over from another.
class InputLog {
 public:
  [[nodiscard]] std::uint64_t start() const noexcept { return start_; }
  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }

  /// Makes it empty, with `frame` the next to be appended.
  void restart_at(std::uint64_t frame) noexcept { start_ = end_ = frame; }

  /// Frees its memory while it is empty, so that blocks of another type may follow.
  void release() noexcept { ring_ = {}; }

  /// Forgets what lies before `frame`, which may be past the end.
  void drop_before(std::uint64_t frame) noexcept;

  /// All blocks have the same channels and type.
  void append(const Samples& block);

  /// Frames from `first` on: at least one, and at most up to `last`, which is not past the end.
  [[nodiscard]] Samples from(std::uint64_t first, std::uint64_t last) const noexcept {
    return ring_.from(first, last);
  }

 private:
  // Frame n is at place n modulo its length.
  struct Ring {
    AlignedBuffer memory;
    Samples frames;

    [[nodiscard]] Samples from(std::uint64_t first, std::uint64_t last) const noexcept;
  };

  void store(const Samples& block, std::uint64_t first);

  Ring ring_;
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
  ThreadPool this_thread_{1};
};

}  // namespace firth::dsp
