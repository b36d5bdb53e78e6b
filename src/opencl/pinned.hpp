#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "firth/opencl/queue.hpp"

namespace firth::opencl {

/// The host memory that one context has pinned. OpenCL has no way to ask.
class PinnedMemory : public std::enable_shared_from_this<PinnedMemory> {
 public:
  /// Returns `mapping`, which counts as pinned for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> track(std::shared_ptr<void> mapping, std::size_t bytes);

  [[nodiscard]] bool contains(std::span<const std::byte> memory) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, std::uintptr_t> begin_by_end_;
};

/// Whether all of `memory` is from Context::allocate_pinned() of the context that made `queue`.
[[nodiscard]] bool is_pinned(const Queue& queue, std::span<const std::byte> memory);

}  // namespace firth::opencl
