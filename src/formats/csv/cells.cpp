#include "formats/csv/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/unicode.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view formula_starts = "=+-@";

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

// Just after the quote that closes the cell at `start`, or `start` if it has none.
std::size_t skip_quoted(std::string_view line, std::size_t start) {
  std::size_t at = start;
  while (at < line.size() && line[at] == ' ') ++at;
  if (at == line.size() || line[at] != '"') return start;
  while (at < line.size() && line[at] == '"') {
    at = line.find('"', at + 1);
    if (at == std::string_view::npos) return start;
    ++at;
  }
  return at;
}

// "1,234,567" as "1234567". Any other use of the marks is left, and then is no number.
std::string without_groups(std::string text, char group_mark) {
  const std::string marks = {group_mark, ' ', '\''};
  const std::size_t first = std::min(text.find_first_not_of("+-"), text.size());
  const std::size_t end =
      std::min(text.find_first_not_of(marks + "0123456789", first), text.size());
  const std::size_t mark = text.find_first_of(marks, first);
  if (mark >= end || mark == first || mark > first + 3 || text[first] == '0' ||
      (end - mark) % 4 != 0) {
    return text;
  }
  std::string digits = text.substr(0, mark);
  for (std::size_t i = mark; i < end; ++i) {
    if (is_digit(text[i]) == ((i - mark) % 4 == 0)) return text;
    if (is_digit(text[i])) digits += text[i];
  }
  return digits + text.substr(end);
}

std::optional<double> unusual_value(std::string_view cell, DecimalMark decimal) {
  constexpr auto missing = std::to_array<std::string_view>({"", "#n/a", "n/a", "na", "null"});
  std::string text = lower_case(cell_text(cell));
  if (std::find(missing.begin(), missing.end(), text) != missing.end()) return std::nan("");
  text = std::string(trim(with_plain_signs(text)));
  if (decimal != DecimalMark::either) {
    const char group_mark = decimal == DecimalMark::point ? ',' : '.';
    text = without_groups(text, group_mark);
    if (text.find(group_mark) != std::string::npos) return std::nullopt;
  }
  std::replace(text.begin(), text.end(), ',', '.');
  return to_number(text);
}

}  // namespace

void split_cells(std::string_view line, char separator, CsvCells& cells) {
  cells.clear();
  if (separator == ' ') line = trim(line);
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find(separator, skip_quoted(line, start)), line.size());
    cells.push_back(line.substr(start, end - start));
    start = end + 1;
    while (separator == ' ' && start < line.size() && line[start] == ' ') ++start;
  }
}

std::string_view cell_text(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

bool is_formula(std::string_view text) {
  return text.size() > 1 && text.find_first_of(formula_starts) == 0;
}

std::string cell_label(std::string_view cell) {
  std::string_view text = cell_text(cell);
  if (text.starts_with('\'') && is_formula(text.substr(1))) {
    text.remove_prefix(1);
  } else if (text.size() > 2 && text.front() == '\'' && text.back() == '\'') {
    text = text.substr(1, text.size() - 2);  // As PhysioNet's tables have their headings.
  }
  std::string label = printable(text);
  if (trim(cell).starts_with('"')) replace_all(label, "\"\"", "\"");
  return label;
}

std::string text_cell(std::string text, char separator) {
  if (is_formula(text)) text.insert(text.begin(), '\'');
  // Whichever separator a spreadsheet expects, no cell may start in the middle of this one.
  if (text.find_first_of(std::string(",;\t|\"\n") + separator) == std::string::npos) return text;
  replace_all(text, "\"", "\"\"");
  return '"' + text + '"';
}

std::optional<double> cell_value(std::string_view cell, DecimalMark decimal) {
  const fast_float::parse_options options(fast_float::chars_format::general,
                                          decimal == DecimalMark::comma ? ',' : '.');
  const std::string_view text = trim(cell);
  const char* const end = text.data() + text.size();
  double value = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the end is given.
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, options);
  if (result.ec == std::errc() && result.ptr == end) return value;
  return unusual_value(cell, decimal);
}

std::optional<double> clock_seconds(std::string_view cell) {
  const std::string text = lower_case(cell_text(cell));
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos || colon == 0) return std::nullopt;
  const std::size_t start = text.find_last_not_of("0123456789", colon - 1) + 1;
  const std::size_t end = std::min(text.find_first_not_of("0123456789:.,", colon), text.size());

  const std::string_view clock = std::string_view(text).substr(start, end - start);
  const std::vector<std::string_view> parts = split(clock, ':');
  if (parts.size() > 3) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const double value = cell_value(part, DecimalMark::either).value_or(std::nan(""));
    if (!std::isfinite(value)) return std::nullopt;
    seconds = (seconds * 60) + value;
  }
  constexpr double half_day = 12 * 3600;
  if (text.ends_with("am")) return std::fmod(seconds, half_day);
  if (text.ends_with("pm")) return std::fmod(seconds, half_day) + half_day;
  return seconds;
}

bool is_blank_or_comment(std::string_view line) {
  line = trim(line);
  return line.empty() || line == dos_end_mark ||
         (line.find_first_of("#%") == 0 && !line.starts_with("#N/A") &&
          line.substr(0, line.find_first_of(",;\t")).find('!') == std::string_view::npos);
}

std::string_view heading_mark(std::string_view line) {
  return line.substr(0, line.starts_with("# ") || line.starts_with("% ") ? 2 : 0);
}

bool is_blank_row(const CsvCells& cells) {
  return cells.size() > 1 && std::all_of(cells.begin(), cells.end(), [](std::string_view cell) {
           return cell_text(cell).empty();
         });
}

}  // namespace firth::formats
