#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace firth {

inline constexpr std::size_t cache_line = 64;

/// Throws OutOfMemory, naming `purpose` and both figures, unless `bytes` more can be had.
///
/// Linux grants almost any allocation and kills the process when it is used, so large ones ask
/// first.
void require_memory(std::uint64_t bytes, std::string_view purpose);

/// Uninitialised bytes that start on a cache line.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(std::size_t bytes) { reserve(bytes); }

  /// Makes room for at least `bytes`. Growing loses the contents. Throws OutOfMemory.
  void reserve(std::size_t bytes);

  [[nodiscard]] void* data() const noexcept { return data_.get(); }

  template <class T>
  [[nodiscard]] T* as() const noexcept {
    return static_cast<T*>(data());
  }

 private:
  struct Release {
    void operator()(void* data) const noexcept;
  };

  std::unique_ptr<void, Release> data_;
  std::size_t capacity_ = 0;
};

}  // namespace firth
