#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/thread_pool.hpp"
#include "dsp/fir/engine.hpp"

namespace firth::dsp {

/// Small blocks that another device has filtered and that an Engine has not yet taken in.
///
/// Making rows of a block can take the host longer than a GPU takes to filter it, and is wasted
/// unless the Engine is called on. So blocks are kept as they came, and only the latest of them.
class Backlog {
 public:
  /// The Engine remembers `keep` frames.
  explicit Backlog(std::size_t keep) noexcept : keep_(keep) {}

  /// Copies a block from host memory. All have the same channels, but not the same type: one that
  /// is filtered in place has been converted already.
  void stage(const Samples& block);

  /// Adds the block that was staged last, which was since any replay() or clear().
  void commit();

  /// The frames that have been added since the last replay() or clear().
  [[nodiscard]] std::uint64_t frames() const noexcept { return frames_; }

  /// Brings `engine` up to date, and clears the backlog.
  void replay(Engine& engine);
  void clear() noexcept;

 private:
  struct Page {
    AlignedBuffer memory;
    std::vector<Samples> blocks;
    std::size_t frames = 0;
  };

  std::size_t keep_;
  std::array<Page, 2> pages_;  // When the newer has `keep_` frames, the older is used again.
  Samples staged_;
  std::uint64_t frames_ = 0;
  ThreadPool this_thread_{1};
};

}  // namespace firth::dsp
