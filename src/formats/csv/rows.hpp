// The rows below a table's title, and which of them are frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/csv/layout.hpp"

namespace firth::formats {

enum class RowKind : std::uint8_t {
  frame,
  blank,
  comment,  ///< It starts with '#' or '%'.
  event,    ///< It has a marker and perhaps a time, and no samples.
  text,     ///< A note, a row of a repeated header, or a damaged frame.
  end,      ///< There are no more rows.
};

/// What tells the kinds of row apart. It is settled from the first lines, so that a row is of the
/// same kind whenever it is read.
struct RowRules {
  explicit RowRules(const CsvLayout& layout);

  CsvDialect dialect;
  std::size_t width;
  std::size_t usual_cells;
  std::size_t lead;                  ///< The first column of numbers or times.
  std::vector<std::size_t> signals;  ///< There is at least one.
  std::vector<std::size_t> markers;  ///< The columns of neither signals, times nor counters.
  bool timed = false;
};

class CsvRows {
 public:
  /// All must outlive it. It starts at the top of the file.
  CsvRows(const os::File& file, const TableEncoding& encoding, const RowRules& rules);

  /// Moves to the next row.
  RowKind next();

  void seek(LinePlace place) { lines_.seek(place); }

  [[nodiscard]] const CsvLines& lines() const noexcept { return lines_; }

  /// Of the row that next() moved to.
  [[nodiscard]] std::string_view line() const noexcept { return line_; }

  /// Its cells, with empty ones added so that each column has one.
  [[nodiscard]] const CsvCells& cells() const noexcept { return cells_; }
  [[nodiscard]] std::size_t cells_in_line() const noexcept { return cells_in_line_; }

 private:
  [[nodiscard]] RowKind kind_of_unusual_row() const;
  [[nodiscard]] bool has_marker() const;

  const RowRules& rules_;
  CsvLines lines_;
  std::string_view line_;
  CsvCells cells_;
  std::size_t cells_in_line_ = 0;
};

}  // namespace firth::formats
