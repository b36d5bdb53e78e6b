// Large arrays cross the bus through two pinned buffers: threads copy to or from one while the
// other is on its way. A driver does the same for ordinary memory, but on one thread and far more
// slowly.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <span>

#include "base/thread_pool.hpp"
#include "firth/opencl/context.hpp"

namespace firth::ml::opencl {

/// Each call waits until it is done. May be called from several threads at once.
class Staging {
 public:
  /// Each buffer holds `piece` values, and is pinned when first needed. With 0, nothing is staged.
  Staging(Context context, Queue queue, std::size_t piece, std::size_t threads);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  void write(const Buffer<float>& to, std::span<const float> from);
  void read(const Buffer<float>& from, std::span<float> to);

 private:
  struct Slot {
    Mapping<float> pinned;
    Event transfer;
  };

  [[nodiscard]] bool is_worth_staging(std::span<const float> values) const;

  /// The slot of the piece that starts at `first`, once its last transfer is over.
  Slot& idle_slot(std::size_t first);
  void copy(std::span<const float> from, float* to);

  Context context_;
  Queue queue_;
  std::size_t piece_;

  std::mutex mutex_;  // Guards the next two.
  ThreadPool pool_;
  std::array<Slot, 2> slots_;
};

}  // namespace firth::ml::opencl
