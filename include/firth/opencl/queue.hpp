#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "firth/opencl/buffer.hpp"
#include "firth/opencl/device.hpp"
#include "firth/opencl/event.hpp"

namespace firth {

namespace detail {
struct QueueState;
}

/// Commands for one device, which run in the order given. Commands on different queues may overlap,
/// except as their wait lists say.
///
/// Positions count elements. Host memory given to a call that returns an Event must stay in place
/// until that event is done; such transfers overlap with kernels only from pinned memory. The last
/// copy of a Queue waits for its commands before it goes.
class Queue {
  // The buffer alone decides T, so that vectors and arrays convert.
  template <class T>
  using Span = std::type_identity_t<std::span<T>>;

 public:
  /// No queue: a place to assign one to.
  Queue() = default;
  explicit Queue(std::shared_ptr<const detail::QueueState> state) noexcept;
  [[nodiscard]] static Queue from_native(_cl_command_queue* queue);
  [[nodiscard]] _cl_command_queue* native() const noexcept;
  [[nodiscard]] _cl_context* native_context() const;

  [[nodiscard]] const Device& device() const;

  template <class T>
  void write(const Buffer<T>& to, std::size_t first, Span<const T> from,
             const WaitList& after = {}) const {
    write_bytes(to.memory(), {first, from.size(), sizeof(T)}, from.data(), after,
                Return::when_done);
  }

  template <class T>
  Event write_async(const Buffer<T>& to, std::size_t first, Span<const T> from,
                    const WaitList& after = {}) const {
    return write_bytes(to.memory(), {first, from.size(), sizeof(T)}, from.data(), after,
                       Return::at_once);
  }

  /// A temporary vector would be gone before it is read.
  template <class T, class Allocator>
  Event write_async(const Buffer<T>& to, std::size_t first, std::vector<T, Allocator>&& from,
                    const WaitList& after = {}) const = delete;

  template <class T>
  void read(const Buffer<T>& from, std::size_t first, Span<T> to,
            const WaitList& after = {}) const {
    read_bytes(from.memory(), {first, to.size(), sizeof(T)}, to.data(), after, Return::when_done);
  }

  template <class T>
  Event read_async(const Buffer<T>& from, std::size_t first, Span<T> to,
                   const WaitList& after = {}) const {
    return read_bytes(from.memory(), {first, to.size(), sizeof(T)}, to.data(), after,
                      Return::at_once);
  }

  /// Sets `count` elements to `value`, which need not outlive the call.
  template <class T>
  Event fill(const Buffer<T>& buffer, std::size_t first, std::size_t count,
             const std::type_identity_t<T>& value, const WaitList& after = {}) const {
    return fill_bytes(buffer.memory(), {first, count, sizeof(T)}, &value, after);
  }

  /// Copies `count` elements. Within one buffer, the two ranges must not overlap.
  template <class T>
  Event copy(const Buffer<T>& from, std::size_t from_first, const Buffer<T>& to,
             std::size_t to_first, std::size_t count, const WaitList& after = {}) const {
    return copy_bytes(from.memory(), {from_first, count, sizeof(T)}, to.memory(), to_first, after);
  }

  /// Waits for the queue, then shows `count` elements at a host address. With `write_only` their
  /// values start undefined. No kernel may use the buffer while the mapping lives.
  template <class T>
  [[nodiscard]] Mapping<T> map(const Buffer<T>& buffer, std::size_t first, std::size_t count,
                               Access access = Access::read_write) const {
    return {map_bytes(buffer.memory(), {first, count, sizeof(T)}, access), count};
  }

  /// An event that is done once `after` and all earlier commands are. Later commands wait for it.
  Event barrier(const WaitList& after = {}) const;

  /// Sends the commands to the device, without waiting. Until then a driver may hold them back.
  void flush() const;

  /// Waits for all commands.
  void finish() const;

 private:
  friend class Context;
  friend class Kernel;
  friend struct detail::Memory;
  friend struct detail::QueueState;

  enum class Return : bool { at_once, when_done };

  [[nodiscard]] const detail::QueueState& state() const;
  Event write_bytes(const detail::Memory& to, detail::Extent extent, const void* from,
                    const WaitList& after, Return mode) const;
  Event read_bytes(const detail::Memory& from, detail::Extent extent, void* to,
                   const WaitList& after, Return mode) const;
  Event fill_bytes(const detail::Memory& memory, detail::Extent extent, const void* value,
                   const WaitList& after) const;
  Event copy_bytes(const detail::Memory& from, detail::Extent extent, const detail::Memory& to,
                   std::size_t to_first, const WaitList& after) const;
  [[nodiscard]] std::shared_ptr<void> map_bytes(const detail::Memory& memory, detail::Extent extent,
                                                Access access) const;
  [[nodiscard]] Event do_nothing(const WaitList& after, Return mode) const;

  std::shared_ptr<const detail::QueueState> state_;
};

}  // namespace firth
