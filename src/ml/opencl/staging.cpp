#include "ml/opencl/staging.hpp"

#include <algorithm>
#include <utility>

#include "base/copy_samples.hpp"
#include "firth/error.hpp"
#include "opencl/pinned.hpp"

namespace firth::ml::opencl {

Staging::Staging(Context context, Queue queue, std::size_t piece, std::size_t threads)
    : context_(std::move(context)), queue_(std::move(queue)), piece_(piece), pool_(threads) {}

// A call that failed may have left a transfer on its way.
Staging::~Staging() {
  for (const Slot& slot : slots_) {
    try {
      slot.transfer.wait();
    } catch (const Error&) {
      // That call has told of the failure.
    }
  }
}

bool Staging::is_worth_staging(std::span<const float> values) const {
  return piece_ > 0 && 2 * values.size() >= piece_ &&
         !firth::opencl::is_pinned(queue_, std::as_bytes(values));
}

Staging::Slot& Staging::idle_slot(std::size_t first) {
  Slot& slot = slots_[first / piece_ % slots_.size()];
  if (slot.pinned.size() == 0) slot.pinned = context_.allocate_pinned<float>(piece_);
  std::exchange(slot.transfer, {}).wait();
  return slot;
}

void Staging::copy(std::span<const float> from, float* to) {
  copy_samples(planar(from, 1), planar(std::span(to, from.size()), 1), pool_);
}

void Staging::write(const Buffer<float>& to, std::span<const float> from) {
  if (!is_worth_staging(from)) {
    queue_.write(to, 0, from);
    return;
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t first = 0; first < from.size(); first += piece_) {
    const std::size_t count = std::min(piece_, from.size() - first);
    Slot& slot = idle_slot(first);
    copy(from.subspan(first, count), slot.pinned.data());
    slot.transfer = queue_.write_async(to, first, {slot.pinned.data(), count});
    queue_.flush();
  }
  for (Slot& slot : slots_) std::exchange(slot.transfer, {}).wait();
}

void Staging::read(const Buffer<float>& from, std::span<float> to) {
  if (!is_worth_staging(to)) {
    queue_.read(from, 0, to);
    return;
  }
  const std::scoped_lock lock(mutex_);
  const auto count_at = [&](std::size_t first) { return std::min(piece_, to.size() - first); };
  const auto fetch = [&](std::size_t first) {
    Slot& slot = idle_slot(first);
    slot.transfer = queue_.read_async(from, first, {slot.pinned.data(), count_at(first)});
    queue_.flush();
  };
  fetch(0);
  for (std::size_t first = 0; first < to.size(); first += piece_) {
    if (first + piece_ < to.size()) fetch(first + piece_);
    copy({idle_slot(first).pinned.data(), count_at(first)}, &to[first]);
  }
}

}  // namespace firth::ml::opencl
