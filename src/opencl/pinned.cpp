#include "opencl/pinned.hpp"

#include <utility>

#include "opencl/state.hpp"

namespace firth::opencl {

std::shared_ptr<void> PinnedMemory::track(std::shared_ptr<void> mapping, std::size_t bytes) {
  void* const data = mapping.get();
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  auto forget = [self = shared_from_this(), end = begin + bytes, kept = std::move(mapping)](void*) {
    if (os::was_forked()) return;  // Another thread may have held the lock.
    const std::scoped_lock lock(self->mutex_);
    self->begin_by_end_.erase(end);
  };
  std::shared_ptr<void> tracked(data, std::move(forget));
  const std::scoped_lock lock(mutex_);
  begin_by_end_[begin + bytes] = begin;
  return tracked;
}

bool PinnedMemory::contains(std::span<const std::byte> memory) const {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::scoped_lock lock(mutex_);
  const auto range = begin_by_end_.lower_bound(begin + memory.size());
  return range != begin_by_end_.end() && range->second <= begin;
}

bool is_pinned(const Queue& queue, std::span<const std::byte> memory) {
  return !os::was_forked() && detail::QueueState::of(queue).pinned->contains(memory);
}

}  // namespace firth::opencl
