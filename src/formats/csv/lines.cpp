#include "formats/csv/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/option_name.hpp"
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

// Just after the last code unit of `bytes` that is `unit`, or 0.
std::size_t end_of_last(std::string_view bytes, std::string_view unit) {
  for (std::size_t end = bytes.size() - (bytes.size() % unit.size()); end > 0; end -= unit.size()) {
    if (bytes.substr(0, end).ends_with(unit)) return end;
  }
  return 0;
}

}  // namespace

TableEncoding::TableEncoding(const os::File& file, std::string_view named)
    : name_(named), line_feed_("\n"), carriage_return_("\r") {
  const ByteOrderMark found =
      byte_order_mark(read_text(file, 0, std::min<std::uint64_t>(file.status().size, 4)));
  mark_ = found.bytes;
  if (!mark_.empty()) name_ = found.encoding;
  if (name_.empty()) return;
  prefix_bytes_ = (2 * encode_text("a", name_).size()) - encode_text("aa", name_).size();
  line_feed_ = encode_text("\n", name_).substr(prefix_bytes_);
  carriage_return_ = encode_text("\r", name_).substr(prefix_bytes_);
}

std::string_view TableEncoding::of_lines() const noexcept {
  return line_feed_ == "\n" ? name_ : utf8_encoding;
}

std::size_t TableEncoding::whole_lines_in(std::string_view bytes) const {
  if (const std::size_t length = end_of_last(bytes, line_feed_); length > 0) return length;
  // A line feed may yet follow the last two carriage returns.
  bytes.remove_suffix(std::min(bytes.size(), 2 * carriage_return_.size()));
  return end_of_last(bytes, carriage_return_);
}

std::string TableEncoding::to_lines(std::string bytes) const {
  return line_feed_ == "\n" ? std::move(bytes) : decode_text(bytes, name_);
}

std::string TableEncoding::to_bytes(std::string lines) const {
  if (line_feed_ == "\n" || lines.empty()) return lines;
  return encode_text(lines, name_).substr(prefix_bytes_);
}

CsvLines::CsvLines(const os::File& file, const TableEncoding& encoding)
    : file_(file),
      encoding_(encoding),
      size_(file.status().size),
      piece_end_(encoding.mark().size()) {}

void CsvLines::seek(LinePlace place) {
  next_.number = place.number;
  if (piece_.empty() || place.piece != next_.piece) load_piece(place.piece);
  next_ = place;
  next_line_feed_ = piece_.find('\n', place.offset);
  next_return_ = piece_.find('\r', place.offset);
}

void CsvLines::load_piece(std::uint64_t offset) {
  std::string bytes;
  std::size_t length = 0;
  for (std::size_t wanted = csv_piece_bytes; length == 0; wanted *= 2) {
    if (wanted > longest_csv_line) {
      reject_line(
          file_.name(), next_.number,
          fmt::format("is over {} long; each channel must be a column, and each frame a row",
                      byte_size(longest_csv_line)));
    }
    bytes = read_text(file_, offset, std::min<std::uint64_t>(wanted, size_ - offset));
    length = offset + bytes.size() == size_ ? bytes.size() : encoding_.whole_lines_in(bytes);
  }
  bytes.resize(length);
  piece_ = encoding_.to_lines(std::move(bytes));
  piece_end_ = offset + length;
  next_ = {offset, 0, next_.number};
  next_line_feed_ = piece_.find('\n');
  next_return_ = piece_.find('\r');
  first_nul_ = piece_.find('\0');
  has_quotes_ = piece_.find('"') != std::string::npos;
}

bool CsvLines::has_more() {
  while (next_.offset >= piece_.size()) {
    if (piece_end_ >= size_) return false;
    load_piece(piece_end_);
  }
  return true;
}

std::string_view CsvLines::next_in_piece() {
  const std::size_t start = next_.offset;
  if (next_line_feed_ < start) next_line_feed_ = piece_.find('\n', start);
  if (next_return_ < start) next_return_ = piece_.find('\r', start);
  const std::size_t end = std::min({next_line_feed_, next_return_, piece_.size()});
  if (first_nul_ < end) {
    reject_line(
        file_.name(), next_.number,
        fmt::format("is not text; if the table is UTF-16 without a byte order mark, give {}",
                    option_name("encoding", "utf-16le")));
  }
  // Python's csv module ends lines in CR CR LF on Windows, unless it is told not to.
  const std::string_view rest = std::string_view(piece_).substr(end);
  line_end_ = {};
  for (const std::string_view known : {"\n", "\r\n", "\r\r\n", "\r"}) {
    if (!rest.starts_with(known)) continue;
    line_end_ = known;
    break;
  }
  next_.offset = end + line_end_.size();
  ++next_.number;
  return std::string_view(piece_).substr(start, end - start);
}

std::optional<std::string_view> CsvLines::next() {
  if (!has_more()) return std::nullopt;
  place_ = next_;
  std::string_view line = next_in_piece();
  const bool comment = line.starts_with('#') || line.starts_with('%');
  if (!has_quotes_ || comment || !ends_in_quotes(line, false)) return line;

  joined_ = line;
  for (bool quoted = true; quoted; quoted = ends_in_quotes(line, true)) {
    if (!has_more() || joined_.size() > longest_csv_line) {
      reject_line(file_.name(), place_.number, "has a quote that is never closed");
    }
    line = next_in_piece();
    joined_.append("\n").append(line);
  }
  return joined_;
}

void reject_line(std::string_view file, std::uint64_t line, std::string_view problem) {
  reject(file, fmt::format("line {} {}", line, problem));
}

}  // namespace firth::formats
