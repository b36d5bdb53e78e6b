// The lines of a text file, a piece at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace firth::formats {

/// How a table's bytes become lines, and back. Lines keep their bytes if the encoding extends
/// ASCII, so that a byte which does not decode is written as it came. Otherwise they are UTF-8.
class TableEncoding {
 public:
  /// `named` applies unless the file has a byte-order mark. Throws InvalidArgument if it is
  /// unknown.
  TableEncoding(const os::File& file, std::string_view named);

  [[nodiscard]] std::string_view mark() const noexcept { return mark_; }

  /// The encoding of the lines.
  [[nodiscard]] std::string_view of_lines() const noexcept;

  /// The length of the whole lines that `bytes` start with, or 0.
  [[nodiscard]] std::size_t whole_lines_in(std::string_view bytes) const;

  [[nodiscard]] std::string to_lines(std::string bytes) const;
  [[nodiscard]] std::string to_bytes(std::string lines) const;

 private:
  std::string_view mark_;
  std::string name_;
  std::size_t prefix_bytes_ = 0;  // What iconv puts before any text in this encoding.
  std::string line_feed_;
  std::string carriage_return_;
};

/// Where a line starts.
struct LinePlace {
  std::uint64_t piece = 0;  ///< The file's offset of the piece that holds it.
  std::size_t offset = 0;   ///< In that piece.
  std::uint64_t number = 1;
};

/// Several may read one file at once. Lines end in LF, CR or both, except inside a quoted cell.
class CsvLines {
 public:
  /// Both must outlive it.
  CsvLines(const os::File& file, const TableEncoding& encoding);

  /// The next line without its end, valid until the next call.
  [[nodiscard]] std::optional<std::string_view> next();

  /// Of the line that next() returned. The last one's end may be empty.
  [[nodiscard]] LinePlace place() const noexcept { return place_; }
  [[nodiscard]] std::string_view line_end() const noexcept { return line_end_; }

  /// Makes next() return the line at `place`.
  void seek(LinePlace place);

 private:
  void load_piece(std::uint64_t offset);
  [[nodiscard]] bool has_more();
  [[nodiscard]] std::string_view next_in_piece();

  const os::File& file_;
  const TableEncoding& encoding_;
  std::uint64_t size_;
  LinePlace place_;
  LinePlace next_;
  std::string_view line_end_;

  std::string piece_;  // Whole lines.
  std::uint64_t piece_end_;
  std::size_t next_line_feed_ = 0;
  std::size_t next_return_ = 0;
  std::size_t first_nul_ = 0;
  bool has_quotes_ = false;
  std::string joined_;
};

/// Throws a FileError that reads "<file>: line <line> <problem>".
[[noreturn]] void reject_line(std::string_view file, std::uint64_t line, std::string_view problem);

}  // namespace firth::formats
