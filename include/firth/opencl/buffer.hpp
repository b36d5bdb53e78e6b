// Device memory. Positions and sizes count elements; a range outside its buffer is an
// InvalidArgument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "firth/opencl/handle.hpp"

namespace firth {

/// What kernels may do with a buffer, or the host with a mapping.
enum class Access : std::uint8_t { read_write, read_only, write_only };

/// A type whose bytes mean the same on a device.
template <class T>
concept DeviceValue = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                      !std::is_null_pointer_v<T> && !std::is_same_v<T, bool>;

namespace detail {

/// Elements [first, first + count), of `element_size` bytes each.
struct Extent {
  std::size_t first;
  std::size_t count;
  std::size_t element_size;
};

/// A buffer, whatever its elements. An empty one has no handle.
struct Memory {
  std::shared_ptr<const ContextState> context;
  Handle<_cl_mem> handle;
  std::size_t bytes = 0;
  _cl_mem* parent = nullptr;  ///< Of a slice, which keeps it alive.
  std::size_t origin = 0;     ///< In the parent.

  [[nodiscard]] _cl_mem* whole() const noexcept {
    return parent != nullptr ? parent : handle.get();
  }

  [[nodiscard]] Memory slice(Extent extent) const;
  void write(Extent extent, const void* from) const;
  void read(Extent extent, void* to) const;
  void fill(Extent extent, const void* value) const;
};

}  // namespace detail

/// An array in a context's memory, made by Context::allocate() or upload(). It may be empty.
///
/// The transfers here use the context's first queue, after the kernels that were called on it, and
/// return when they are done. Queue has the ones that do not block.
template <DeviceValue T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(detail::Memory memory) noexcept : memory_(std::move(memory)) {}

  [[nodiscard]] _cl_mem* native() const noexcept { return memory_.handle.get(); }
  [[nodiscard]] const detail::Memory& memory() const noexcept { return memory_; }

  [[nodiscard]] std::size_t size() const noexcept {
    return empty() ? 0 : memory_.bytes / sizeof(T);
  }
  [[nodiscard]] bool empty() const noexcept { return native() == nullptr; }

  void upload(std::span<const T> values, std::size_t first = 0) const {
    memory_.write({first, values.size(), sizeof(T)}, values.data());
  }

  void download(std::span<T> values, std::size_t first = 0) const {
    memory_.read({first, values.size(), sizeof(T)}, values.data());
  }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    download(values);
    return values;
  }

  void fill(const T& value) const { memory_.fill({0, size(), sizeof(T)}, &value); }

  /// A part of this buffer, for a kernel to take as a whole one. It must start at a multiple of
  /// DeviceInfo::slice_alignment bytes.
  [[nodiscard]] Buffer slice(std::size_t first, std::size_t count) const {
    return Buffer(memory_.slice({first, count, sizeof(T)}));
  }

  /// The same memory, as however many whole elements of another type it holds.
  template <DeviceValue U>
  [[nodiscard]] Buffer<U> as() const noexcept {
    return Buffer<U>(memory_);
  }

 private:
  detail::Memory memory_;
};

/// An untyped buffer: it counts bytes, and a kernel takes it for a pointer to anything.
using RawBuffer = Buffer<std::byte>;

/// Device or pinned memory at a host address, from Queue::map() or Context::allocate_pinned().
/// It converts to std::span. Destroying it hands the contents back to the device.
template <DeviceValue T>
class Mapping {
 public:
  Mapping() = default;
  Mapping(std::shared_ptr<void> data, std::size_t size) noexcept
      : data_(std::move(data)), size_(size) {}

  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(data_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return data_ ? size_ : 0; }
  [[nodiscard]] T* begin() const noexcept { return data(); }
  [[nodiscard]] T* end() const noexcept { return data() + size(); }
  [[nodiscard]] T& operator[](std::size_t index) const noexcept { return data()[index]; }

 private:
  std::shared_ptr<void> data_;
  std::size_t size_ = 0;
};

}  // namespace firth
