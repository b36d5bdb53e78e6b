// Finds out from a table's first lines where its frames start and what its columns are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/csv/dialect.hpp"

namespace firth::formats {

enum class ColumnRole : std::uint8_t {
  signal,
  trigger,  ///< Codes or a digital input.
  time,
  counter,  ///< Row, frame or packet numbers.
  segment,  ///< A number that changes where a segment starts.
  text,     ///< Markers, labels or comments.
  other,    ///< Nothing, or a value in a few rows.
};

struct CsvColumn {
  std::string name{};  ///< UTF-8, and empty if there is none.
  std::string unit{};
  std::optional<double> rate{};  ///< If the title gives this column one of its own.
  ColumnRole role = ColumnRole::signal;

  /// Only its first values say that it is a time or a counter. If the rest bear that out it is a
  /// trigger channel, so that it can still be picked, and otherwise it is a signal.
  bool provisional = false;

  bool time_of_day = false;         ///< Its times are like "12:00:01.5".
  bool wall_clock = false;          ///< Its times are of day, or since 1970.
  std::optional<double> seconds{};  ///< The length of its unit of time, if that is known.

  [[nodiscard]] bool is_channel() const noexcept {
    return role == ColumnRole::signal || role == ColumnRole::trigger || provisional;
  }
};

enum class TitleKind : std::uint8_t {
  prose,
  names,       ///< The columns' names.
  cells,       ///< Something else for each column, such as its unit.
  quantities,  ///< Each column's rate, period or number of samples.
  rate,        ///< The rate, and nothing else.
  rates,       ///< The same for each column.
  channel,     ///< A part of a list that gives each channel's name and unit a line.
};

/// A line above the frames that is not blank.
struct TitleRow {
  std::string text;
  std::uint64_t line = 0;
  TitleKind kind = TitleKind::prose;
  std::size_t keys = 0;  ///< The cells before that of the first column.

  [[nodiscard]] bool has_cell_per_column() const noexcept {
    return kind == TitleKind::names || kind == TitleKind::cells || kind == TitleKind::quantities ||
           kind == TitleKind::rates;
  }
};

struct CsvLayout {
  CsvDialect dialect;
  std::vector<TitleRow> title{};  ///< The first frame is the line of the sample after these.
  std::vector<CsvColumn> columns{};

  /// The columns in which the first frames hold numbers or times. There is at least one.
  std::vector<std::size_t> numeric{};
  std::size_t usual_cells = 0;  ///< What most of the first frames have.

  [[nodiscard]] bool has_names() const;

  /// "column 'Fz'" or "column 3", for a message.
  [[nodiscard]] std::string describe(std::size_t column) const;
};

/// The columns have no names or roles yet. Throws a FileError about `file` if there are no frames.
[[nodiscard]] CsvLayout find_layout(std::span<const SampleLine> sample, const CsvDialect& dialect,
                                    std::string_view file);

/// Whether a cell is the key of a setting, as "Interval=" and "Date:" are.
[[nodiscard]] bool is_title_key(std::string_view cell);

}  // namespace firth::formats
