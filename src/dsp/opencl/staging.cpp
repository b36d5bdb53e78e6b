#include "dsp/opencl/staging.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "base/copy_samples.hpp"
#include "firth/error.hpp"
#include "opencl/pinned.hpp"

namespace firth::dsp::opencl {
namespace {

bool is_packed(const Samples& samples) {
  const View packed = samples.packed_at(nullptr);
  return (samples.channels == 1 || samples.channel_stride == packed.channel_stride) &&
         (samples.frames == 1 || samples.frame_stride == packed.frame_stride);
}

}  // namespace

Staging::Staging(const Workplace& workplace, std::size_t threads)
    : workplace_(&workplace), pool_(threads) {
  uploads_.queue = workplace.make_queue();
  downloads_.queue = workplace.make_queue();
}

Staging::~Staging() {
  abandon();
}

// Packing closes the gaps but keeps the order, which the device changes far more quickly.
Samples Staging::packed(const Samples& samples, const Slot& slot) noexcept {
  Samples there = Samples::of(samples.packed_at(nullptr));
  there.buffer = &slot.buffer;
  there.centred = samples.centred;
  return there;
}

const Queue& Staging::queue_for(const Ring& ring, Traffic traffic) const noexcept {
  return traffic == Traffic::overlapped ? ring.queue : workplace_->queue();
}

// The bytes that a slot's transfer of `samples` reads or writes.
std::span<std::byte> Staging::host_side(Slot& slot, const Samples& samples) const {
  const std::span own(static_cast<std::byte*>(samples.view().data), samples.packed_bytes());
  slot.is_direct = is_packed(samples) && firth::opencl::is_pinned(workplace_->queue(), own);
  return slot.is_direct ? own : std::span(slot.pinned.data(), own.size());
}

// All slots grow together, so that a stream is warm after its first block.
void Staging::grow(Ring& ring, std::size_t bytes) {
  if (bytes <= ring.slots.back().buffer.size()) return;
  for (Slot& slot : ring.slots) {
    settle(slot);
    slot.pinned = workplace_->context().allocate_pinned<std::byte>(std::bit_ceil(bytes));
    workplace_->reserve(slot.buffer, slot.pinned.size());
  }
}

void Staging::reserve(std::size_t upload_bytes, std::size_t download_bytes) {
  grow(uploads_, upload_bytes);
  grow(downloads_, download_bytes);
}

Staging::Slot& Staging::next_slot(Ring& ring, const Samples& samples) {
  grow(ring, samples.packed_bytes());
  Slot& slot = ring.slots[ring.next];
  ring.next = (ring.next + 1) % ring.slots.size();
  settle(slot);
  return slot;
}

// Frees a slot's pinned memory for another piece.
void Staging::settle(Slot& slot) {
  std::exchange(slot.transfer, {}).wait();
  const Samples to = std::exchange(slot.destination, {});
  if (to.frames == 0 || slot.is_direct) return;
  copy_samples(to.packed_at(slot.pinned.data()), to.view(), pool_);
}

Staging::Slot& Staging::begin_upload(const Samples& from, Traffic traffic) {
  Slot& slot = next_slot(uploads_, from);
  const std::span<std::byte> bytes = host_side(slot, from);
  if (!slot.is_direct) copy_samples(from.view(), from.packed_at(bytes.data()), pool_);

  // The slot's last kernel may not have read it yet.
  if (traffic == Traffic::in_line) {
    slot.used = {};
  } else if (last_upload_ == Traffic::in_line) {
    const Event so_far = workplace_->queue().barrier();
    for (Slot& each : uploads_.slots) each.used = so_far;
  }
  last_upload_ = traffic;
  slot.transfer = queue_for(uploads_, traffic).write_async(slot.buffer, 0, bytes, slot.used);
  return slot;
}

void Staging::begin_download(Slot& slot, const Samples& to, Traffic traffic) {
  const Queue& queue = queue_for(downloads_, traffic);
  slot.transfer = queue.read_async(slot.buffer, 0, host_side(slot, to), slot.used);
  slot.destination = to;
  queue.flush();
}

bool Staging::is_downloading() const noexcept {
  return std::ranges::any_of(downloads_.slots,
                             [](const Slot& slot) { return slot.destination.frames > 0; });
}

void Staging::finish() {
  for (std::size_t i = 0; i < downloads_.slots.size(); ++i) {
    settle(downloads_.slots[(downloads_.next + i) % downloads_.slots.size()]);
  }
  for (Slot& slot : uploads_.slots) {
    if (slot.is_direct) settle(slot);
  }
}

void Staging::abandon() noexcept {
  for (Ring* ring : {&uploads_, &downloads_}) {
    for (Slot& slot : ring->slots) {
      slot.destination = {};
      slot.transfer = {};
    }
  }
  const std::array<const Queue*, 3> queues{&uploads_.queue, &workplace_->queue(),
                                           &downloads_.queue};
  for (const Queue* queue : queues) {
    try {
      queue->finish();
    } catch (const Error&) {
      // A queue that has failed has stopped using the pinned memory too.
    }
  }
}

}  // namespace firth::dsp::opencl
