// A text table that has been read through once, and a way to go over its frames again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/csv/layout.hpp"
#include "formats/format.hpp"

namespace firth::formats {

struct CsvTable {
  /// Every so many frames' places are kept, so that any frame is soon found.
  static constexpr std::uint64_t frames_per_mark = 16384;

  RecordingInfo info;
  CsvLayout layout;
  std::vector<std::size_t> channel_columns;
  std::vector<LinePlace> marks;
  std::string line_end;
  std::string missing;  ///< How the table spells a missing sample.
};

/// Reads and checks every line. Throws a FileError that names the first that is wrong.
[[nodiscard]] CsvTable survey_csv(const os::File& file, const InputRequest& request);

/// The rows of a table that are frames: not its blank rows or comments.
class CsvRows {
 public:
  /// Both must outlive it. The table needs its layout and its first mark.
  CsvRows(const os::File& file, const CsvTable& table);

  /// The next row with a cell for each column at least, or null. It is valid until the next call.
  [[nodiscard]] const CsvCells* next();

  /// The same for a frame that the table is known to have.
  [[nodiscard]] const CsvCells& at(std::uint64_t frame);

  [[nodiscard]] const CsvLines& lines() const noexcept { return lines_; }

  /// How many of the last row's cells were in its line.
  [[nodiscard]] std::size_t cells_found() const noexcept { return cells_found_; }

  /// The last line passed over since the row before that might have been missing samples, or 0.
  [[nodiscard]] std::uint64_t blank_line() const noexcept { return blank_line_; }

 private:
  const CsvTable& table_;
  CsvLines lines_;
  CsvCells cells_;
  std::uint64_t next_frame_ = 0;
  std::size_t cells_found_ = 0;
  std::uint64_t blank_line_ = 0;
};

}  // namespace firth::formats
