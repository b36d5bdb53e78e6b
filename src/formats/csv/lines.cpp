#include "formats/csv/lines.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::size_t csv_piece_bytes = 256U << 10U;

// Room for the most channels with all their digits, in UTF-16.
constexpr std::size_t longest_csv_line = 4U << 20U;

// A quote opens a cell only at its start: one in the middle, as in 5" disk, is a letter.
bool ends_in_quotes(std::string_view line, bool quoted) {
  for (std::size_t at = 0; (at = line.find('"', at)) != std::string_view::npos; ++at) {
    if (!quoted) {
      quoted = at == 0 || std::string_view(",;\t|").find(line[at - 1]) != std::string_view::npos;
    } else if (line.substr(at).starts_with("\"\"")) {
      ++at;
    } else {
      quoted = false;
    }
  }
  return quoted;
}

}  // namespace

CsvLines::CsvLines(const os::File& file)
    : file_(file),
      size_(file.status().size),
      encoding_(encoding_of(read_text(file, 0, std::min<std::uint64_t>(size_, utf8_mark.size())))),
      unit_bytes_(is_utf16(encoding_) ? 2 : 1),
      next_{byte_order_mark(encoding_).size()} {}

void CsvLines::seek(LinePlace place) noexcept {
  next_ = place;
  piece_.clear();
  start_ = 0;
}

// `index` counts bytes from the start of the next line.
unsigned CsvLines::unit_at(std::size_t index) const noexcept {
  const auto byte = [&](std::size_t i) -> unsigned {
    return static_cast<unsigned char>(piece_[start_ + index + i]);
  };
  if (unit_bytes_ == 1) return byte(0);
  return encoding_ == TextEncoding::utf16_little ? byte(0) | (byte(1) << 8U)
                                                 : byte(1) | (byte(0) << 8U);
}

// Reads on until the piece has that much from the start of the next line, if the file has.
bool CsvLines::holds(std::size_t bytes) {
  if (piece_.size() - start_ >= bytes) return true;
  piece_.erase(0, start_);
  start_ = 0;
  const std::uint64_t offset = next_.offset + piece_.size();
  piece_ += read_text(file_, offset, std::min<std::uint64_t>(csv_piece_bytes, size_ - offset));
  return piece_.size() >= bytes;
}

std::size_t CsvLines::find_line_end() {
  std::size_t length = 0;
  while (holds(length + unit_bytes_)) {
    for (const std::size_t held = piece_.size() - start_; length + unit_bytes_ <= held;
         length += unit_bytes_) {
      const unsigned unit = unit_at(length);
      if (unit > '\r') continue;
      if (unit == '\n' || unit == '\r') return length;
      if (unit != 0) continue;
      reject(file_.name(), fmt::format("line {} is not text, or is UTF-16 without a byte order "
                                       "mark; save the table as UTF-8",
                                       next_.number));
    }
    if (length <= longest_csv_line) continue;
    reject(file_.name(), fmt::format("line {} is over {} long; each row must be one frame",
                                     next_.number, byte_size(longest_csv_line)));
  }
  return length;
}

std::string_view CsvLines::next_in_file() {
  const std::size_t length = find_line_end();
  const auto has_at = [&](std::size_t index, unsigned unit) {
    return holds(index + unit_bytes_) && unit_at(index) == unit;
  };
  line_end_ = has_at(length, '\n') ? "\n" : "";
  if (has_at(length, '\r')) line_end_ = has_at(length + unit_bytes_, '\n') ? "\r\n" : "\r";

  const std::string_view line = std::string_view(piece_).substr(start_, length);
  const std::size_t bytes = length + (line_end_.size() * unit_bytes_);
  start_ += bytes;
  next_ = {next_.offset + bytes, next_.number + 1};
  if (unit_bytes_ == 1) return line;
  return decoded_ = from_utf16(line, encoding_, file_.name());
}

std::optional<std::string_view> CsvLines::next() {
  if (!holds(unit_bytes_)) return std::nullopt;
  place_ = next_;
  std::string_view line = next_in_file();
  if (!ends_in_quotes(line, false)) return line;

  joined_ = line;
  for (bool quoted = true; quoted; quoted = ends_in_quotes(line, true)) {
    if (!holds(unit_bytes_) || joined_.size() > longest_csv_line) {
      reject(file_.name(), fmt::format("a quote in line {} is never closed", place_.number));
    }
    line = next_in_file();
    joined_.append("\n").append(line);
  }
  return joined_;
}

}  // namespace firth::formats
