// Copies between host memory and a device. Samples cross the bus as they are stored, through rings
// of pinned buffers, which threads fill and empty while other transfers and kernels run:
//
//     host threads   pack 3        unpack 0
//     upload queue   send 2 →
//     main queue            kernels on 1
//     download queue                  → fetch 0
//
// A driver does the same for ordinary memory, but on one thread and far more slowly. Samples with
// no gaps, in memory that is pinned already, go straight from where they lie.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/thread_pool.hpp"
#include "firth/opencl/context.hpp"
#include "firth/view.hpp"

namespace firth::schedule {

/// Transfers on queues of their own run beside the kernels. A lone one is quicker in line with
/// them, where it needs no events.
enum class Traffic : std::uint8_t { in_line, overlapped };

class Staging {
 public:
  /// `queue` is that of the kernels. `pool` outlives this, and up to `most_threads` of it copy.
  Staging(Context context, Queue queue, ThreadPool& pool, std::size_t most_threads);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Whether samples cross the bus from where they lie, with no copy on the host.
  [[nodiscard]] bool goes_straight(ConstView samples) const;

  /// Starts sending samples to the front of `to`, where they keep their order and lose their gaps.
  /// That waits for `after`, and is done with the event that is returned.
  Event upload(ConstView from, const RawBuffer& to, Traffic traffic, const Event& after = {});

  /// The reverse. The samples are in `to` once finish() has returned.
  Event download(const RawBuffer& from, View to, Traffic traffic, const Event& after = {});

  /// Waits until the caller's memory has all been read and written.
  void finish();

  /// After a failure: drops the downloads under way, whose destinations may be gone by the next
  /// call.
  void abandon() noexcept;

 private:
  struct Slot {
    Mapping<std::byte> pinned;
    Event transfer;
    View destination;        // Of a download that is not yet unpacked.
    bool is_direct = false;  // The transfer is from or to the caller's memory.
  };

  struct Ring {
    std::array<Slot, 3> slots;  // One being packed, and two that may be on their way.
    std::size_t next = 0;
    Queue queue;
  };

  [[nodiscard]] Slot& next_slot(Ring& ring, ConstView samples);
  [[nodiscard]] const Queue& queue_for(Ring& ring, Traffic traffic);
  void settle(Slot& slot);
  void copy(ConstView from, View to);

  Context context_;
  Queue queue_;
  ThreadPool* pool_;
  std::size_t most_threads_;
  Ring uploads_;
  Ring downloads_;
};

}  // namespace firth::schedule
