// The cells of a line, and what each holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace firth::formats {

/// Cells as they stand in the line, with any quotes and padding.
using CsvCells = std::vector<std::string_view>;

enum class DecimalMark : std::uint8_t {
  either,  ///< No number has shown which; digits are then never grouped.
  point,   ///< 1,234.5
  comma,   ///< 1.234,5
};

struct CsvDialect {
  char separator = ',';  ///< A space stands for any run of them.
  DecimalMark decimal = DecimalMark::either;
};

void split_cells(std::string_view line, char separator, CsvCells& cells);

/// Without its padding and its outer quotes.
[[nodiscard]] std::string_view cell_text(std::string_view cell);

/// A cell's text as its writer meant it, on one line of UTF-8.
[[nodiscard]] std::string cell_label(std::string_view cell);

/// `text` as one cell, which a spreadsheet shows as text and never runs as a formula.
[[nodiscard]] std::string text_cell(std::string text, char separator);

/// Whether a spreadsheet would run a cell with this text.
[[nodiscard]] bool is_formula(std::string_view text);

/// The number in a cell, NaN if the cell is empty or says that it is missing, or else nothing.
[[nodiscard]] std::optional<double> cell_value(std::string_view cell, DecimalMark decimal);

/// The time of day in seconds, for "13:05:00.25" with or without a date, and for "05:00.25".
[[nodiscard]] std::optional<double> clock_seconds(std::string_view cell);

/// Whether a line has nothing but white space, or is a comment. "#N/A" and "#DIV/0!" are cells.
[[nodiscard]] bool is_blank_or_comment(std::string_view line);

/// The "# " that NumPy puts before its header, or nothing.
[[nodiscard]] std::string_view heading_mark(std::string_view line);

/// Whether every cell is empty, as in a spreadsheet's blank row. One cell of "" is a missing value.
[[nodiscard]] bool is_blank_row(const CsvCells& cells);

}  // namespace firth::formats
