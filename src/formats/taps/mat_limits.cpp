#include "formats/taps/mat_limits.hpp"

#include <fmt/core.h>
#include <matio.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::size_t most_mat_arrays = 100'000;

// Compressed structs and cells have to be inflated to be checked.
constexpr std::uint64_t most_inflated_bytes = 256U << 20U;

[[noreturn]] void reject_damaged_mat(const os::File& file) {
  reject(file.name(), "is cut off or damaged, or is not a MATLAB file; from Octave, use save -v7");
}

std::uint32_t mat_word(std::string bytes, bool big_endian) {
  if (big_endian) std::ranges::reverse(bytes);
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

// Each variable starts with its type, rows, columns, whether it is complex, and its name's length.
void check_mat4(const os::File& file) {
  constexpr std::array<double, 10> number_bytes = {8, 4, 4, 2, 2, 1};  // By the type's tens.
  const std::uint64_t size = file.status().size;
  std::uint64_t end = 0;
  for (std::size_t arrays = 1; end + 20 <= size; ++arrays) {
    if (arrays > most_mat_arrays) reject_large_mat(file.name(), most_mat_arrays);
    const std::string header = read_text(file, end, 20);
    const bool big_endian = mat_word(header.substr(0, 4), false) > 9999;
    const auto word = [&](std::size_t i) { return mat_word(header.substr(4 * i, 4), big_endian); };
    const double length =
        20.0 + word(4) +
        (number_bytes[word(0) / 10 % 10] * word(1) * word(2) * (word(3) == 0 ? 1 : 2));
    if (length > static_cast<double>(size)) break;
    end += static_cast<std::uint64_t>(length);
  }
  if (end != size) reject_damaged_mat(file);
}

// The bytes of one variable of a version 5 file, in order, inflated if they are compressed.
class VariableBytes {
 public:
  VariableBytes(const os::File& file, std::uint64_t offset, std::uint64_t end)
      : file_(file), offset_(offset), end_(end) {}
  VariableBytes(const VariableBytes&) = delete;
  VariableBytes& operator=(const VariableBytes&) = delete;

  ~VariableBytes() {
    if (end_inflating_ != nullptr) end_inflating_(&stream_);
  }

  void start_inflating(const os::Library& matio) {
    const auto start = matio.find<decltype(&inflateInit_)>("inflateInit_");
    inflate_ = matio.find<decltype(&inflate)>("inflate");
    if (start == nullptr || inflate_ == nullptr ||
        start(&stream_, ZLIB_VERSION, sizeof stream_) != Z_OK) {
      reject(file_.name(), "is compressed, and the matio library was built without zlib");
    }
    end_inflating_ = matio.find<decltype(&inflateEnd)>("inflateEnd");
  }

  [[nodiscard]] bool is_compressed() const noexcept { return inflate_ != nullptr; }

  std::string take(std::size_t count) {
    if (!is_compressed()) {
      skip(count);
      return read_text(file_, offset_ - count, count);
    }
    std::string bytes(count, '\0');
    inflate_into(bytes);
    return bytes;
  }

  void skip(std::uint64_t count) {
    if (!is_compressed()) {
      if (count > end_ - offset_) reject_damaged_mat(file_);
      offset_ += count;
      return;
    }
    for (; count > 0; count -= scratch_.size()) {
      scratch_.resize(std::min(count, piece_bytes));
      inflate_into(scratch_);
    }
  }

 private:
  static constexpr std::uint64_t piece_bytes = 65536;

  void inflate_into(std::string& bytes) {
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = static_cast<uInt>(bytes.size());
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        input_ = read_text(file_, offset_, std::min(piece_bytes, end_ - offset_));
        offset_ += input_.size();
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = static_cast<uInt>(input_.size());
      }
      if (inflate_(&stream_, Z_NO_FLUSH) != Z_OK && stream_.avail_out > 0)
        reject_damaged_mat(file_);
    }
  }

  const os::File& file_;
  std::uint64_t offset_;
  std::uint64_t end_;
  z_stream stream_{};
  decltype(&inflate) inflate_ = nullptr;
  decltype(&inflateEnd) end_inflating_ = nullptr;
  std::string input_;
  std::string scratch_;
};

// After 128 bytes of header, all is elements: a word for the type, one for the length, and the
// bytes. An array is an element of elements: its class, its lengths, its name, and its content.
class Mat5Checker {
 public:
  Mat5Checker(const os::File& file, const os::Library& matio, bool big_endian)
      : file_(file), matio_(matio), big_endian_(big_endian) {}

  void check() {
    const std::uint64_t size = file_.status().size;
    for (std::uint64_t offset = 128; offset < size;) {
      VariableBytes start(file_, offset, size);
      Tag tag = take_tag(start);
      const std::uint64_t end = offset + 8 + tag.length;
      if (end > size) reject_damaged_mat(file_);
      VariableBytes bytes(file_, offset + 8, end);
      if (tag.type == MAT_T_COMPRESSED) {
        bytes.start_inflating(matio_);
        tag = take_tag(bytes);
      }
      if (tag.type != MAT_T_MATRIX) reject_damaged_mat(file_);
      check_array(bytes, tag.length, 0);
      offset = end;
    }
  }

 private:
  struct Tag {
    std::uint32_t type = 0;
    std::uint64_t length = 0;
    std::string small{};  // Up to four bytes are held in the tag itself.
  };

  [[nodiscard]] std::uint32_t word(const std::string& bytes, std::size_t index) const {
    if (bytes.size() < 4 * (index + 1)) reject_damaged_mat(file_);
    return mat_word(bytes.substr(4 * index, 4), big_endian_);
  }

  Tag take_tag(VariableBytes& bytes) const {
    const std::string tag = bytes.take(8);
    const std::uint32_t first = word(tag, 0);
    if (first >> 16U != 0) return {first & 0xFFFFU, 0, tag.substr(4)};
    return {first, word(tag, 1)};
  }

  // Takes the tag of an array's next element, and that element's room from `left`.
  Tag take_inner_tag(VariableBytes& bytes, std::uint64_t& left) const {
    if (left < 8) reject_damaged_mat(file_);
    Tag tag = take_tag(bytes);
    left -= 8;
    if (tag.length > left) reject_damaged_mat(file_);
    left -= tag.length;
    return tag;
  }

  static void skip_padding(VariableBytes& bytes, const Tag& tag, std::uint64_t& left) {
    const std::uint64_t padding =
        std::min<std::uint64_t>(round_up(tag.length, 8) - tag.length, left);
    bytes.skip(padding);
    left -= padding;
  }

  std::string take_short_element(VariableBytes& bytes, std::uint64_t& left) const {
    constexpr std::size_t longest = 4096;
    const Tag tag = take_inner_tag(bytes, left);
    if (tag.length > longest) reject_damaged_mat(file_);
    std::string content = tag.small + bytes.take(tag.length);
    skip_padding(bytes, tag, left);
    return content;
  }

  void count_arrays(double count) {
    if (count > static_cast<double>(most_mat_arrays - arrays_)) {
      reject_large_mat(file_.name(), most_mat_arrays);
    }
    arrays_ += static_cast<std::size_t>(count);
  }

  // Reads the elements before an array's content, and counts the arrays that it claims to hold.
  // Returns whether there can be any.
  bool check_claims(VariableBytes& bytes, std::uint64_t& left) {
    const std::uint32_t kind = word(take_short_element(bytes, left), 0) & 0xFFU;
    if (kind == MAT_C_OPAQUE) return true;  // It has no lengths.
    const std::string lengths = take_short_element(bytes, left);
    double count = 1;
    for (std::size_t i = 0; i < lengths.size() / 4; ++i) count *= word(lengths, i);
    if (kind == MAT_C_SPARSE) return false;
    if (kind == MAT_C_CHAR || (kind >= MAT_C_DOUBLE && kind <= MAT_C_UINT64)) {
      // Some programs write a text of spaces with no bytes.
      const std::uint64_t room = left + (kind == MAT_C_CHAR ? 256 : 0);
      if (count > static_cast<double>(room)) {
        reject(file_.name(),
               fmt::format("an array claims {:.0f} values in {} bytes, so the file is "
                           "damaged",
                           count, with_commas(left)));
      }
      return false;
    }
    take_short_element(bytes, left);  // Its name.
    if (kind == MAT_C_STRUCT) {
      const std::uint32_t name_bytes = word(take_short_element(bytes, left), 0);
      const Tag names = take_inner_tag(bytes, left);
      const std::uint64_t fields = (names.length + names.small.size()) / std::max(name_bytes, 1U);
      count_arrays(std::max(count, 1.0) * static_cast<double>(std::max<std::uint64_t>(fields, 1)));
      bytes.skip(names.length);
      skip_padding(bytes, names, left);
    } else {
      count_arrays(count);
    }
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): it stops at the limit of depth.
  void check_array(VariableBytes& bytes, std::uint64_t left, std::size_t depth) {
    if (depth > deepest_mat_nesting || ++visited_ > most_mat_arrays) {
      reject_large_mat(file_.name(), most_mat_arrays);
    }
    if (left == 0) return;
    const bool nests = check_claims(bytes, left);
    if (depth == 0 && !nests) return;
    if (depth == 0 && bytes.is_compressed()) inflated_ += left;
    if (inflated_ > most_inflated_bytes) {
      reject(file_.name(), fmt::format("its compressed structs and cells hold more than {}; save "
                                       "the taps in a file of their own",
                                       byte_size(most_inflated_bytes)));
    }
    while (left >= 8) {
      const Tag tag = take_inner_tag(bytes, left);
      if (tag.type == MAT_T_MATRIX) {
        check_array(bytes, tag.length, depth + 1);
      } else {
        // Reading many would take long, and no array has more than a few.
        if (++other_elements_ > 4 * most_mat_arrays) reject_damaged_mat(file_);
        bytes.skip(tag.length);
      }
      skip_padding(bytes, tag, left);
    }
    if (depth > 0) bytes.skip(left);
  }

  const os::File& file_;
  const os::Library& matio_;
  bool big_endian_;
  std::size_t arrays_ = 0;  // As claimed.
  std::size_t visited_ = 0;
  std::size_t other_elements_ = 0;
  std::uint64_t inflated_ = 0;
};

}  // namespace

// matio also takes a file that is cut off for a shorter one, so that a numerator could lose its
// denominator. For version 7.3, HDF5 checks that.
void check_mat_limits(const os::File& file, const os::Library& matio) {
  const std::string mark = file.status().size < 128 ? "" : read_text(file, 124, 4);
  if (!mark.ends_with("IM") && !mark.ends_with("MI")) {
    check_mat4(file);
  } else if (mark.find('\2') != std::string::npos) {
    check_hdf5_mat_limits(file.name(), matio);
  } else {
    Mat5Checker(file, matio, mark.ends_with("MI")).check();
  }
}

void reject_large_mat(std::string_view file, std::size_t most) {
  reject(file, fmt::format("has more than {} arrays, or structs and cells more than {} deep; save "
                           "the taps in a file of their own",
                           with_commas(most), deepest_mat_nesting));
}

}  // namespace firth::formats
