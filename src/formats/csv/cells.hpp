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
  bool spaced = false;  ///< Only a comma before a space separates, as in "1,5, 2,25".
};

void split_cells(std::string_view line, const CsvDialect& dialect, CsvCells& cells);
[[nodiscard]] CsvCells cells_of(std::string_view line, const CsvDialect& dialect);

/// Without its padding and its outer quotes.
[[nodiscard]] std::string_view cell_text(std::string_view cell);

/// A cell's text as its writer meant it, still in the encoding of its line.
[[nodiscard]] std::string cell_label(std::string_view cell);

/// `text` as one cell, which a spreadsheet shows as text and never runs as a formula.
[[nodiscard]] std::string text_cell(std::string text, char separator);

/// Whether a spreadsheet would run a cell with this text.
[[nodiscard]] bool is_formula(std::string_view text);

/// Whether a cell is like "#DIV/0!", "#NAME?" or "#NV".
[[nodiscard]] bool is_spreadsheet_error(std::string_view cell);

/// The number in a cell, NaN if the cell is empty or says that it is missing, or else nothing.
[[nodiscard]] std::optional<double> cell_value(std::string_view cell, DecimalMark decimal);

/// Whether a cell holds a number, and not text or a missing value.
[[nodiscard]] bool is_number(std::string_view cell, DecimalMark decimal);

/// `text` with ASCII for the minus sign and the no-break spaces that some locales put in numbers.
[[nodiscard]] std::string with_plain_signs(std::string text);

struct TimeOfDay {
  double seconds = 0;  ///< Since 1970 if the cell has a date with the year first.
  double cycle = 0;    ///< The seconds after which it starts again from 0, or 0 if it never does.
};

/// For "13:05:00.25" with or without a date, and for "05:00.25".
[[nodiscard]] std::optional<TimeOfDay> time_of_day(std::string_view cell);

/// Whether a line has nothing but white space.
[[nodiscard]] bool is_blank(std::string_view line);

/// Whether a line starts with '#' or '%', other than as a spreadsheet's error does.
[[nodiscard]] bool is_comment(std::string_view line);

/// The "# " that NumPy puts before its header, or nothing.
[[nodiscard]] std::string_view heading_mark(std::string_view line);

/// Whether every cell is empty, as in a spreadsheet's blank row. One cell of "" is a missing value.
[[nodiscard]] bool is_blank_row(const CsvCells& cells);

[[nodiscard]] constexpr bool is_digit(char letter) noexcept {
  return letter >= '0' && letter <= '9';
}

[[nodiscard]] constexpr bool is_letter(char letter) noexcept {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

}  // namespace firth::formats
