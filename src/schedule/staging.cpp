#include "schedule/staging.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/aligned_buffer.hpp"
#include "base/copy_samples.hpp"
#include "base/os/prefetch.hpp"
#include "firth/error.hpp"
#include "opencl/pinned.hpp"
#include "schedule/samples.hpp"
#include "schedule/streaming_copy.hpp"

namespace firth::schedule {
namespace {

// Milliseconds on the bus, which dwarf the cost of a command. Pinning more would only take time.
constexpr std::size_t most_transfer_bytes = std::size_t{16} << 20;

// Smaller copies may well be in the cache when the caller or the device reads them.
constexpr std::size_t least_streamed_bytes = std::size_t{8} << 20;

// For results up to this size, the caller's memory is prefetched while the device works.
constexpr std::size_t most_prefetched_bytes = std::size_t{128} << 10;

template <class Void>
std::span<std::byte> bytes_of(BasicView<Void> samples, void* data) {
  return {static_cast<std::byte*>(data), Samples::of(samples).packed_bytes()};
}

bool is_packed(ConstView samples) {
  const View packed = Samples::of(samples).packed_at(nullptr);
  return (samples.channels == 1 || samples.channel_stride == packed.channel_stride) &&
         (samples.frames == 1 || samples.frame_stride == packed.frame_stride);
}

void prefetch_if_small(View samples) {
  const std::span<std::byte> bytes = bytes_of(samples, samples.data);
  if (bytes.size() > most_prefetched_bytes || !is_packed(samples)) return;
  for (std::size_t i = 0; i < bytes.size(); i += cache_line) prefetch_to_l2(&bytes[i]);
}

// Cuts samples so that each transfer is one stretch of their packed form, and calls
// `function(samples, first byte)` for each.
template <class Function>
void for_each_transfer(ConstView samples, const Function& function) {
  const Samples all = Samples::of(samples);
  const std::size_t most = most_transfer_bytes / size_of(all.type);
  const bool by_frame = all.is_interleaved();
  const std::size_t length = std::min(all.frames, by_frame ? most / all.channels : most);
  const std::size_t width = by_frame ? all.channels : std::max<std::size_t>(most / all.frames, 1);
  std::size_t first_byte = 0;
  for (std::size_t channel = 0; channel < all.channels; channel += width) {
    for (std::size_t frame = 0; frame < all.frames; frame += length) {
      const Samples some = all.slice_channels(channel, std::min(width, all.channels - channel))
                               .slice_frames(frame, std::min(length, all.frames - frame));
      function(some.view(), first_byte);
      first_byte += some.packed_bytes();
    }
  }
}

}  // namespace

Staging::Staging(Context context, Queue queue, ThreadPool& pool, std::size_t most_threads)
    : context_(std::move(context)),
      queue_(std::move(queue)),
      pool_(&pool),
      most_threads_(most_threads) {}

Staging::~Staging() {
  abandon();
}

const Queue& Staging::queue_for(Ring& ring, Traffic traffic) {
  if (traffic == Traffic::in_line) return queue_;
  if (ring.queue.native() == nullptr) {
    const std::span<const Device> devices = context_.devices();
    const auto index = std::ranges::find(devices, queue_.device()) - devices.begin();
    ring.queue = context_.make_queue({.device = static_cast<std::size_t>(index)});
  }
  return ring.queue;
}

bool Staging::goes_straight(ConstView samples) const {
  return is_packed(samples) &&
         opencl::is_pinned(queue_, bytes_of(samples, Samples::of(samples).host));
}

Staging::Slot& Staging::next_slot(Ring& ring, ConstView samples) {
  const std::size_t bytes = Samples::of(samples).packed_bytes();
  const bool is_direct = goes_straight(samples);
  // All slots grow together, so that a stream is warm after its first block.
  if (!is_direct && bytes > ring.slots.back().pinned.size()) {
    for (Slot& slot : ring.slots) {
      settle(slot);
      slot.pinned = context_.allocate_pinned<std::byte>(std::bit_ceil(bytes));
    }
  }
  Slot& slot = ring.slots[ring.next];
  ring.next = (ring.next + 1) % ring.slots.size();
  settle(slot);
  slot.is_direct = is_direct;
  return slot;
}

// Frees a slot's pinned memory for another transfer.
void Staging::settle(Slot& slot) {
  const View to = std::exchange(slot.destination, {});
  const bool is_staged = to.frames > 0 && !slot.is_direct;
  if (is_staged) prefetch_if_small(to);
  std::exchange(slot.transfer, {}).wait();
  if (is_staged) copy(Samples::of(to).packed_at(slot.pinned.data()), to);
}

void Staging::copy(ConstView from, View to) {
  const bool is_large = Samples::of(to).packed_bytes() >= least_streamed_bytes;
  const std::size_t threads = pool_->threads();
  pool_->set_threads(std::min(threads, most_threads_));
  copy_samples(from, to, *pool_, is_large ? copy_streaming : copy_through_cache);
  pool_->set_threads(threads);
}

Event Staging::upload(ConstView from, const RawBuffer& to, Traffic traffic, const Event& after) {
  const Queue& queue = queue_for(uploads_, traffic);
  Event last;
  for_each_transfer(from, [&](View samples, std::size_t first_byte) {
    Slot& slot = next_slot(uploads_, samples);
    void* const source = slot.is_direct ? samples.data : slot.pinned.data();
    if (!slot.is_direct) copy(samples, Samples::of(samples).packed_at(source));
    last = slot.transfer = queue.write_async(to, first_byte, bytes_of(samples, source), after);
    if (traffic == Traffic::overlapped) queue.flush();
  });
  return last;
}

Event Staging::download(const RawBuffer& from, View to, Traffic traffic, const Event& after) {
  const Queue& queue = queue_for(downloads_, traffic);
  Event last;
  for_each_transfer(to, [&](View samples, std::size_t first_byte) {
    Slot& slot = next_slot(downloads_, samples);
    void* const target = slot.is_direct ? samples.data : slot.pinned.data();
    last = slot.transfer = queue.read_async(from, first_byte, bytes_of(samples, target), after);
    slot.destination = samples;
    queue.flush();
  });
  return last;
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
  for (const Queue* queue : {&uploads_.queue, &queue_, &downloads_.queue}) {
    try {
      if (queue->native() != nullptr) queue->finish();
    } catch (const Error&) {
      // A queue that has failed has stopped using the pinned memory too.
    }
  }
}

}  // namespace firth::schedule
