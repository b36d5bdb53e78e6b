// The way over the bus. Samples cross it as they are stored, through rings of pinned buffers:
//
//     host threads   pack 3        unpack 0
//     upload queue   piece 2 →
//     main queue            kernels on piece 1
//     download queue                  → piece 0
//
// Samples with no gaps, in memory that is pinned already, go straight from where they lie.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/thread_pool.hpp"
#include "dsp/opencl/pieces.hpp"
#include "dsp/opencl/workplace.hpp"
#include "dsp/samples.hpp"

namespace firth::dsp::opencl {

/// Transfers on queues of their own run beside the kernels, but a lone piece is quicker in line.
enum class Traffic : std::uint8_t { in_line, overlapped };

[[nodiscard]] inline Traffic traffic_of(const Pieces& pieces) noexcept {
  return pieces.several() ? Traffic::overlapped : Traffic::in_line;
}

/// How a kernel keeps in step with a transfer. In line it has nothing to do, and events cost time.
struct Order {
  Event after;
  bool needs_event = false;
};

class Staging {
 public:
  Staging(const Workplace& workplace, std::size_t threads);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Pins memory for transfers of these sizes now, which takes far longer than they do.
  void reserve(std::size_t upload_bytes, std::size_t download_bytes);

  /// Sends host samples to the device, and calls `use(samples there, order)`. That enqueues the
  /// command that reads them, and returns its event if the order needs one.
  template <class Use>
  void upload(const Samples& from, Traffic traffic, const Use& use) {
    Slot& slot = begin_upload(from, traffic);
    const bool overlapped = traffic == Traffic::overlapped;
    slot.used = use(packed(from, slot), overlapped ? Order{slot.transfer, true} : Order{});
  }

  /// Calls `fill(samples on the device, order)`, which does likewise for the command that writes
  /// them, and starts fetching them. They are in `to` once finish() has returned.
  template <class Fill>
  void download(const Samples& to, Traffic traffic, const Fill& fill) {
    Slot& slot = next_slot(downloads_, to);
    slot.used = fill(packed(to, slot), Order{.needs_event = traffic == Traffic::overlapped});
    begin_download(slot, to, traffic);
  }

  [[nodiscard]] bool is_downloading() const noexcept;

  /// Waits until the caller's memory has all been read and written.
  void finish();

  void use_threads(std::size_t threads) noexcept { pool_.set_threads(threads); }

  /// After a failure: drops the downloads under way, whose destinations may be gone by the next
  /// call.
  void abandon() noexcept;

 private:
  struct Slot {
    Mapping<std::byte> pinned;
    RawBuffer buffer;
    Event transfer;
    Event used;              // Empty if the kernel ran in line.
    Samples destination;     // Of a download that is not yet unpacked.
    bool is_direct = false;  // The transfer is from or to the caller's memory.
  };

  // One slot being packed, one on the bus, and one in the hands of a kernel.
  struct Ring {
    std::array<Slot, 3> slots;
    std::size_t next = 0;
    Queue queue;
  };

  [[nodiscard]] static Samples packed(const Samples& samples, const Slot& slot) noexcept;
  [[nodiscard]] const Queue& queue_for(const Ring& ring, Traffic traffic) const noexcept;
  [[nodiscard]] std::span<std::byte> host_side(Slot& slot, const Samples& samples) const;
  void grow(Ring& ring, std::size_t bytes);
  Slot& next_slot(Ring& ring, const Samples& samples);
  void settle(Slot& slot);
  Slot& begin_upload(const Samples& from, Traffic traffic);
  void begin_download(Slot& slot, const Samples& to, Traffic traffic);

  const Workplace* workplace_;
  ThreadPool pool_;
  Ring uploads_;
  Ring downloads_;
  Traffic last_upload_ = Traffic::overlapped;
};

}  // namespace firth::dsp::opencl
