#include "formats/wfdb/annotations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// A file is 16-bit words of a 6-bit code and 10 bits of data, and ends with a word of 0. Below
// skip_code, a word is an annotation and its data the frames since the one before. The higher codes
// add to the annotation before them.
constexpr unsigned skip_code = 59;  // A signed 32-bit interval follows, high half first.
constexpr unsigned text_code = 63;  // Bytes follow, padded to an even number.
constexpr unsigned data_bits = 10;
constexpr unsigned most_data = (1U << data_bits) - 1;
constexpr std::string_view resolution_note = "## time resolution:";

struct AnnotationItem {
  unsigned code = 0;
  unsigned data = 0;
  std::string_view bytes;  // The word and all that belongs to it.

  [[nodiscard]] std::string_view text() const { return bytes.substr(2, data & 0xFFU); }
};

unsigned word_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]) + (static_cast<unsigned char>(bytes[at + 1]) * 256U);
}

void append_word(std::string& bytes, unsigned word) {
  bytes += static_cast<char>(word);
  bytes += static_cast<char>(word >> 8U);
}

// Takes the first item off `rest`, unless that is the end mark or is cut off.
std::optional<AnnotationItem> take_item(std::string_view& rest) {
  if (rest.size() < 2 || word_at(rest, 0) == 0) return std::nullopt;
  AnnotationItem item{word_at(rest, 0) >> data_bits, word_at(rest, 0) & most_data, {}};
  std::size_t size = 2;
  if (item.code == skip_code) size += 4;
  if (item.code == text_code) size += round_up(item.data & 0xFFU, 2);
  if (size > rest.size()) return std::nullopt;
  item.bytes = rest.substr(0, size);
  rest.remove_prefix(size);
  return item;
}

void append_annotation(std::string& bytes, unsigned code, std::int64_t interval) {
  const std::int64_t least = code == 0 ? 1 : 0;  // Or the word would be the end mark.
  while (interval < least || interval > most_data) {
    constexpr std::int64_t longest = std::numeric_limits<std::int32_t>::max();
    const std::int64_t skip = std::clamp(interval - least, -longest, longest);
    append_word(bytes, skip_code << data_bits);
    append_word(bytes, static_cast<std::uint32_t>(skip) >> 16U);
    append_word(bytes, static_cast<std::uint32_t>(skip));
    interval -= skip;
  }
  append_word(bytes, (code << data_bits) | static_cast<unsigned>(interval));
}

void append_text(std::string& bytes, std::string_view text) {
  append_word(bytes, (text_code << data_bits) | static_cast<unsigned>(text.size()));
  bytes.append(text).append(text.size() % 2, '\0');
}

}  // namespace

std::optional<std::string> read_annotations(const os::Path& path) {
  constexpr std::uint64_t most_bytes = 64U << 20U;  // Every heartbeat of half a year.
  const os::FileStatus status = os::status_of(path);
  if (status.kind != os::FileKind::regular || status.size < 2 || status.size > most_bytes) {
    return std::nullopt;
  }
  const os::File file = os::File::open_to_read(path);
  if (word_at(read_text(file, status.size - 2, 2), 0) != 0) return std::nullopt;
  std::string bytes = read_text(file, 0, status.size);
  std::string_view rest = bytes;
  while (take_item(rest)) continue;
  // Files from tape are padded to a whole block.
  constexpr std::size_t most_padding = 1024;
  if (rest.size() < 2 || rest.size() > most_padding ||
      rest.find_first_not_of('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return bytes;
}

std::string decimate_annotations(std::string_view bytes, double rate, std::uint64_t records,
                                 std::size_t factor) {
  std::string result;
  std::int64_t time = 0;
  std::int64_t written = 0;
  std::string_view rest = bytes;
  while (const std::optional<AnnotationItem> item = take_item(rest)) {
    if (item->code == skip_code) {
      time += static_cast<std::int32_t>((word_at(item->bytes, 2) << 16U) | word_at(item->bytes, 4));
    } else if (item->code < skip_code) {
      time += item->data;
      const std::int64_t moved = nearest_kept_frame(time, factor, records);
      append_annotation(result, item->code, moved - written);
      written = moved;
    } else if (item->code == text_code && time == 0 && item->text().starts_with(resolution_note)) {
      constexpr double printed_digits = 1e-9;
      const double clock = to_number(item->text().substr(resolution_note.size())).value_or(rate);
      if (!(std::abs((clock / rate) - 1) < printed_digits)) return std::string(bytes);
      append_text(result, std::string(resolution_note) + " " +
                              plain_decimal(rate / static_cast<double>(factor)));
    } else {
      result += item->bytes;
    }
  }
  append_word(result, 0);
  return result;
}

}  // namespace firth::formats
