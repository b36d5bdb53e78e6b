#include "formats/matlab/survey.hpp"

#include <fmt/core.h>
#include <matio.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/reading/cursor.hpp"

namespace firth::formats {
namespace {

// Within a compressed struct or cell, matio keeps each array's bytes, or else a state of zlib.
constexpr std::uint64_t mat_bytes_for_each_array = 48U << 10U;
constexpr std::uint64_t most_kept_mat_bytes = 128U << 20U;

[[noreturn]] void reject_damaged_mat(std::string_view file) {
  reject(file, "is cut off or damaged, or is not a MATLAB file; from Octave, use save -v7");
}

std::uint32_t mat_word(std::string_view bytes, bool big_endian) {
  return load_number<std::uint32_t>(bytes.data(),
                                    big_endian ? std::endian::big : std::endian::little);
}

// "IM" or "MI" for the byte order, after the version. Version 4 has no mark.
std::string mat_mark(const os::File& file) {
  const std::string mark = file.status().size < 128 ? "" : read_text(file, 124, 4);
  return mark.ends_with("IM") || mark.ends_with("MI") ? mark : "";
}

// Each variable starts with its type, rows, columns, whether it is complex, and its name's length.
MatPlaces survey_mat4(const os::File& file, const MatLimits& limits) {
  // By the type's tens.
  constexpr std::array<double, 10> number_bytes = {8, 4, 4, 2, 2, 1};
  constexpr std::array<matio_types, 10> types = {MAT_T_DOUBLE, MAT_T_SINGLE, MAT_T_INT32,
                                                 MAT_T_INT16,  MAT_T_UINT16, MAT_T_UINT8};
  const std::uint64_t size = file.status().size;
  MatPlaces places;
  std::uint64_t end = 0;
  while (end + 20 <= size) {
    const std::size_t variable = places.size();
    if (variable == limits.arrays) reject_large_mat(file.name(), limits);
    const std::string header = read_text(file, end, 20);
    const bool big_endian = mat_word(header, false) > 9999;
    const auto word = [&](std::size_t i) { return mat_word(header.substr(4 * i, 4), big_endian); };
    const std::size_t type = word(0) / 10 % 10;
    const double bytes = number_bytes[type] * word(1) * word(2);
    const double length = 20.0 + word(4) + (bytes * (word(3) == 0 ? 1 : 2));
    if (length > static_cast<double>(size) || number_bytes[type] == 0) break;
    places[{variable}] = {std::nullopt, end + 20 + word(4), static_cast<std::uint64_t>(bytes),
                          types[type], big_endian};
    end += static_cast<std::uint64_t>(length);
  }
  if (end != size) reject_damaged_mat(file.name());
  return places;
}

// The bytes of one variable of a version 5 file, in order, inflated if they are compressed.
class VariableBytes {
 public:
  VariableBytes(const os::File& file, const os::WhileWaiting& while_waiting)
      : file_(file), while_waiting_(while_waiting), cursor_(file, while_waiting) {
    cursor_.set_part("a variable");
  }

  void start_at(std::uint64_t offset) {
    position_ = offset;
    inflater_.reset();
    compressed_.reset();
  }

  // Where the variable ends, if it has so many more bytes in the file.
  std::uint64_t end_after(std::uint64_t bytes) {
    cursor_.seek(position_ + bytes);
    return cursor_.position();
  }

  void start_inflating(std::uint64_t bytes) {
    require_zlib(file_.name(), "compressed MATLAB");
    compressed_ = {position_, bytes, UINT64_MAX};
    inflater_ = make_inflater(file_, *compressed_);
    position_ = inflated_ = 0;
  }

  void end_inflating_after(std::uint64_t bytes) {
    if (!compressed_) return;
    compressed_->inflated_bytes = position_ + bytes;
    if (!compressed_->is_possible()) reject_damaged_mat(file_.name());
  }

  [[nodiscard]] const std::optional<CompressedRange>& compressed() const { return compressed_; }
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  std::string take(std::size_t count) {
    const std::uint64_t start = std::exchange(position_, position_ + count);
    if (!inflater_) {
      cursor_.seek(start);
      return std::string(cursor_.take(count));
    }
    constexpr std::uint64_t piece_bytes = 4U << 20U;
    while (inflated_ + piece_bytes < start) {
      inflater_->read(inflated_ += piece_bytes, {});
      if (while_waiting_) while_waiting_();
    }
    std::string bytes(count, '\0');
    inflater_->read(start, std::as_writable_bytes(std::span(bytes)));
    inflated_ = position_;
    return bytes;
  }

  void skip(std::uint64_t count) noexcept { position_ += count; }

 private:
  const os::File& file_;
  const os::WhileWaiting& while_waiting_;
  Cursor cursor_;
  std::optional<CompressedRange> compressed_;
  std::unique_ptr<Inflater> inflater_;
  std::uint64_t position_ = 0;
  std::uint64_t inflated_ = 0;
};

// After 128 bytes of header, all is elements: a word for the type, one for the length, and the
// bytes. An array is an element of elements: its class, its lengths, its name, and its content.
class Mat5Survey {
 public:
  Mat5Survey(const os::File& file, const MatLimits& limits, const os::WhileWaiting& while_waiting)
      : name_(file.name()),
        size_(file.status().size),
        limits_(limits),
        bytes_(file, while_waiting),
        big_endian_(mat_mark(file).ends_with("MI")) {}

  MatPlaces run() && {
    for (std::uint64_t offset = 128; offset < size_; ++key_.front()) {
      bytes_.start_at(offset);
      Tag tag = take_tag();
      offset = bytes_.end_after(tag.length);
      if (tag.type == MAT_T_COMPRESSED) {
        bytes_.start_inflating(tag.length);
        tag = take_tag();
        bytes_.end_inflating_after(tag.length);
      }
      if (tag.type != MAT_T_MATRIX) reject_damaged_mat(name_);
      check_array(tag.length, true);
    }
    return std::move(places_);
  }

 private:
  struct Tag {
    std::uint32_t type = 0;
    std::uint64_t length = 0;
    std::string small{};  // Up to four bytes are held in the tag itself.
  };

  enum class Content : std::uint8_t { numbers, fields_of_one, arrays, other };

  [[nodiscard]] std::uint32_t word(const std::string& bytes, std::size_t index) const {
    if (bytes.size() < 4 * (index + 1)) reject_damaged_mat(name_);
    return mat_word(bytes.substr(4 * index, 4), big_endian_);
  }

  Tag take_tag() {
    const std::string tag = bytes_.take(8);
    const std::uint32_t first = word(tag, 0);
    if (first >> 16U > 4) reject_damaged_mat(name_);
    if (first >> 16U != 0) return {first & 0xFFFFU, 0, tag.substr(4, first >> 16U)};
    return {first, word(tag, 1)};
  }

  // Takes the tag of an array's next element, and that element's room from `left`.
  Tag take_inner_tag(std::uint64_t& left) {
    if (left < 8) reject_damaged_mat(name_);
    Tag tag = take_tag();
    left -= 8;
    if (tag.length > left) reject_damaged_mat(name_);
    left -= tag.length;
    return tag;
  }

  void skip_padding(const Tag& tag, std::uint64_t& left) {
    const std::uint64_t padding =
        std::min<std::uint64_t>(round_up(tag.length, 8) - tag.length, left);
    bytes_.skip(padding);
    left -= padding;
  }

  std::string take_short_element(std::uint64_t& left, matio_types type) {
    constexpr std::size_t longest = 4096;
    const Tag tag = take_inner_tag(left);
    if (tag.length > longest || tag.type != type) reject_damaged_mat(name_);
    std::string content = tag.small + bytes_.take(tag.length);
    skip_padding(tag, left);
    return content;
  }

  void count_arrays(double count) {
    if (count > static_cast<double>(limits_.arrays - arrays_)) reject_large_mat(name_, limits_);
    arrays_ += static_cast<std::size_t>(count);
  }

  // Reads the elements before an array's content, and counts the arrays that it claims to hold.
  Content check_claims(std::uint64_t& left) {
    const std::uint32_t kind = word(take_short_element(left, MAT_T_UINT32), 0) & 0xFFU;
    if (kind == MAT_C_OPAQUE) return Content::arrays;  // It has no lengths.
    const std::string lengths = take_short_element(left, MAT_T_INT32);
    double count = 1;
    for (std::size_t i = 0; i < lengths.size() / 4; ++i) count *= word(lengths, i);
    take_short_element(left, MAT_T_INT8);  // Its name.
    if (kind == MAT_C_SPARSE) return Content::other;
    if (kind == MAT_C_CHAR || (kind >= MAT_C_DOUBLE && kind <= MAT_C_UINT64)) {
      // Some programs write a text of spaces with no bytes.
      const std::uint64_t room = left + (kind == MAT_C_CHAR ? 256 : 0);
      if (!(count <= static_cast<double>(room))) {
        reject(name_, fmt::format("an array claims {:.0f} values in {} bytes, so the file is "
                                  "damaged",
                                  count, with_commas(left)));
      }
      return kind == MAT_C_CHAR || count == 0 ? Content::other : Content::numbers;
    }
    if (kind != MAT_C_STRUCT) {
      count_arrays(count);
      return Content::arrays;
    }
    const std::uint32_t name_bytes = word(take_short_element(left, MAT_T_INT32), 0);
    const Tag names = take_inner_tag(left);
    const std::uint64_t all_bytes = names.length + names.small.size();
    const std::uint64_t fields = all_bytes / std::max(name_bytes, 1U);
    // matio would go on after the last whole name, and so read other arrays than are checked here.
    if (fields * name_bytes != all_bytes) reject_damaged_mat(name_);
    count_arrays(std::max(count, 1.0) * static_cast<double>(std::max<std::uint64_t>(fields, 1)));
    keep(names.length);
    bytes_.skip(names.length);
    skip_padding(names, left);
    return count == 1 ? Content::fields_of_one : Content::arrays;
  }

  void keep(std::uint64_t bytes) {
    kept_ += bytes;
    if (kept_ <= most_kept_mat_bytes) return;
    reject(name_, fmt::format("its structs and cells need more than {} to be listed; {}",
                              byte_size(most_kept_mat_bytes), limits_.advice));
  }

  // matio allocates whatever each element of values claims, so all must lie within their array.
  void check_values(std::uint64_t& left, bool is_placed) {
    constexpr int most_elements = 4;  // Those of a complex sparse matrix.
    for (int element = 0; element < most_elements && left >= 8; ++element) {
      const Tag tag = take_inner_tag(left);
      if (is_placed && element == 0) {
        places_[key_] = {bytes_.compressed(), bytes_.position() - (tag.small.empty() ? 0 : 4),
                         tag.length + tag.small.size(), tag.type, big_endian_};
      }
      bytes_.skip(tag.length);
      skip_padding(tag, left);
    }
  }

  // NOLINTBEGIN(misc-no-recursion): it stops at the limit of depth.
  void check_members(std::uint64_t& left, bool are_placed) {
    if (key_.size() == 1 && bytes_.compressed()) inflated_ += left;
    if (inflated_ > limits_.inflated_bytes) {
      reject(name_, fmt::format("its compressed structs and cells hold more than {}; {}",
                                byte_size(limits_.inflated_bytes), limits_.advice));
    }
    key_.push_back(0);
    while (left >= 8) {
      const Tag tag = take_inner_tag(left);
      if (tag.type == MAT_T_MATRIX) {
        check_array(tag.length, are_placed);
        ++key_.back();
      } else {
        // Reading many would take long, and no array has more than a few.
        if (++other_elements_ > 4 * limits_.arrays) reject_damaged_mat(name_);
        bytes_.skip(tag.length);
      }
      skip_padding(tag, left);
    }
    key_.pop_back();
  }

  void check_array(std::uint64_t left, bool is_placed) {
    if (key_.size() > deepest_mat_nesting + 1 || ++visited_ > limits_.arrays) {
      reject_large_mat(name_, limits_);
    }
    if (left == 0) return;
    const Content content = check_claims(left);
    if (content == Content::fields_of_one || content == Content::arrays) {
      check_members(left, is_placed && content == Content::fields_of_one);
    } else {
      if (bytes_.compressed()) keep(std::min(left, mat_bytes_for_each_array));
      check_values(left, content == Content::numbers && is_placed);
    }
    bytes_.skip(left);
  }
  // NOLINTEND(misc-no-recursion)

  const std::string& name_;
  std::uint64_t size_;
  const MatLimits& limits_;
  VariableBytes bytes_;
  bool big_endian_;
  MatPlaces places_;
  std::vector<std::size_t> key_ = {0};  // Of the array that is being checked.
  std::size_t arrays_ = 0;              // As claimed.
  std::size_t visited_ = 0;
  std::size_t other_elements_ = 0;
  std::uint64_t inflated_ = 0;
  std::uint64_t kept_ = 0;
};

}  // namespace

bool is_hdf5_mat(const os::File& file) {
  return mat_mark(file).find('\2') != std::string::npos;
}

// matio also takes a file that is cut off for a shorter one, so that a numerator could lose its
// denominator.
MatPlaces survey_mat(const os::File& file, const MatLimits& limits,
                     const os::WhileWaiting& while_waiting) {
  if (mat_mark(file).empty()) return survey_mat4(file, limits);
  return Mat5Survey(file, limits, while_waiting).run();
}

void reject_large_mat(std::string_view file, const MatLimits& limits) {
  reject(file, fmt::format("has more than {} arrays, or structs and cells more than {} deep; {}",
                           with_commas(limits.arrays), deepest_mat_nesting, limits.advice));
}

}  // namespace firth::formats
