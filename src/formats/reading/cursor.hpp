// Reading a binary file field by field, through a buffer.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "firth/error.hpp"

namespace firth::formats {

/// The number that starts at `bytes`, which need not be aligned.
template <class T>
[[nodiscard]] T load_number(const char* bytes, std::endian order = std::endian::little) noexcept {
  std::array<char, sizeof(T)> copy{};
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (order != std::endian::native) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

/// The text in a field of fixed size: all before its first NUL, without white space around it.
[[nodiscard]] std::string_view padded_text(std::string_view field);

/// A file ends before its own fields say that it does. The message says where.
class CutOffError : public FileError {
 public:
  using FileError::FileError;
};

/// A position in a file, which must outlive it. Going past the file's end throws CutOffError.
class Cursor {
 public:
  /// `while_waiting` is called now and then as the file is read.
  explicit Cursor(const os::File& file, os::WhileWaiting while_waiting = {});

  [[nodiscard]] const std::string& name() const noexcept { return file_.name(); }
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
  [[nodiscard]] std::uint64_t left() const noexcept { return size_ - position_; }

  /// Numbers are little-endian until this is called.
  void set_byte_order(std::endian order) noexcept { order_ = order; }

  /// What is being read, for the error at the file's end: "its header" until this is called.
  void set_part(const char* part) noexcept { part_ = part; }

  void seek(std::uint64_t position) {
    if (position > size_) refuse_cut_off();
    position_ = position;
  }

  void skip(std::uint64_t count) {
    if (count > left()) refuse_cut_off();
    position_ += count;
  }

  /// The next `count` bytes, which stay valid until the next call.
  [[nodiscard]] std::string_view take(std::size_t count) {
    if (position_ < buffer_start_ || position_ + count > buffer_start_ + buffer_.size())
      fill(count);
    const std::string_view bytes(buffer_.data() + (position_ - buffer_start_), count);
    position_ += count;
    return bytes;
  }

  template <class T>
  [[nodiscard]] T read() {
    return load_number<T>(take(sizeof(T)).data(), order_);
  }

  template <class T>
  [[nodiscard]] T read_at(std::uint64_t position) {
    seek(position);
    return read<T>();
  }

  /// Throws a FileError for something that cannot be right, found at `position`.
  [[noreturn]] void refuse_damaged(std::uint64_t position, std::string_view problem) const;

 private:
  void fill(std::size_t count);
  [[noreturn]] void refuse_cut_off() const;

  const os::File& file_;
  os::WhileWaiting while_waiting_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  std::uint64_t buffer_start_ = 0;
  std::uint64_t fills_ = 0;
  std::string buffer_;
  std::endian order_ = std::endian::little;
  const char* part_ = "its header";
};

/// The warning for a file that ends within a `unit`, such as "record", that starts at `position`.
[[nodiscard]] std::string cut_off_warning(const Cursor& file, std::uint64_t position,
                                          std::string_view unit);

}  // namespace firth::formats
