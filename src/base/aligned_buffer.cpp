#include "base/aligned_buffer.hpp"

#include <fmt/core.h>

#include <new>

#include "base/os/system.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth {
namespace {

// Asking the system reads several files, which is out of proportion for less than this.
constexpr std::uint64_t unchecked_bytes = std::uint64_t{32} << 20;

}  // namespace

void require_memory(std::uint64_t bytes, std::string_view purpose) {
  if (bytes <= unchecked_bytes) return;
  const std::uint64_t available = os::available_memory();
  if (bytes > available) {
    throw OutOfMemory(fmt::format("{} needs {} of memory, but only {} is available", purpose,
                                  byte_size(bytes), byte_size(available)));
  }
}

void AlignedBuffer::reserve(std::size_t bytes) {
  if (data_ && bytes <= capacity_) return;
  data_.reset();
  require_memory(bytes, "a working buffer");
  data_.reset(::operator new(bytes, std::align_val_t{cache_line}, std::nothrow));
  if (!data_) throw OutOfMemory(fmt::format("cannot allocate {} of memory", byte_size(bytes)));
  // A strip of channels touches a new page every few frames.
  os::prefer_huge_pages(data_.get(), bytes);
  capacity_ = bytes;
}

void AlignedBuffer::Release::operator()(void* data) const noexcept {
  ::operator delete(data, std::align_val_t{cache_line});
}

}  // namespace firth
