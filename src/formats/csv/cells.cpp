#include "formats/csv/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view formula_starts = "=+-@";
constexpr double seconds_per_hour = 3600;
constexpr double seconds_per_day = 24 * seconds_per_hour;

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

// Spreadsheets spell "#N/A" in their own language.
bool says_missing(std::string_view text) {
  constexpr auto spellings = std::to_array<std::string_view>(
      {"", "#n/a", "#n/b", "#n/d", "#nv", "<na>", "n/a", "na", "none", "null"});
  return text.size() <= 4 && std::ranges::find(spellings, lower_case(text)) != spellings.end();
}

std::optional<double> unusual_value(std::string_view cell, DecimalMark decimal) {
  constexpr std::size_t longest_number = 400;
  cell = cell_text(cell);
  if (says_missing(cell)) return std::nan("");
  if (cell.size() > longest_number) return std::nullopt;
  std::string text(trim(with_plain_signs(std::string(cell))));
  if (decimal != DecimalMark::either) {
    const char group_mark = decimal == DecimalMark::point ? ',' : '.';
    text = without_groups(text, group_mark);
    if (text.find(group_mark) != std::string::npos) return std::nullopt;
  }
  if (text.starts_with(',') || text.ends_with(',')) return std::nullopt;
  std::ranges::replace(text, ',', '.');
  return to_number(text);
}

// Of a date such as "2020-01-31". With the year last, the order of the rest is not known.
std::optional<double> seconds_at_date(std::string_view text) {
  if (text.size() < 10 || is_digit(text[4]) || text[7] != text[4]) return std::nullopt;
  const auto year = to_integer(text.substr(0, 4));
  const auto month = to_integer(text.substr(5, 2));
  const auto day = to_integer(text.substr(8, 2));
  if (!year || !month || !day) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(static_cast<int>(*year)) /
                                           static_cast<int>(*month) / static_cast<int>(*day);
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) *
         seconds_per_day;
}

// Takes the numbers of "13:05:00.25" off the front of `text`, and returns how many there were.
std::size_t take_clock_parts(std::string_view& text, std::array<double, 4>& parts) {
  for (std::size_t count = 0; count < parts.size();) {
    std::size_t length = 0;
    while (length < text.size() &&
           (is_digit(text[length]) || text[length] == '.' || text[length] == ',')) {
      ++length;
    }
    const std::optional<double> part = cell_value(text.substr(0, length), DecimalMark::either);
    if (!part || !std::isfinite(*part)) return 0;
    parts[count++] = *part;
    text.remove_prefix(length);
    if (!text.starts_with(':')) return count;
    text.remove_prefix(1);
  }
  return 0;
}

}  // namespace

void split_cells(std::string_view line, const CsvDialect& dialect, CsvCells& cells) {
  const char separator = dialect.separator;
  cells.clear();
  if (separator == ' ') line = trim(line);
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t from = skip_quoted(line, start);
    const std::size_t end =
        std::min(dialect.spaced ? line.find(", ", from) : line.find(separator, from), line.size());
    cells.emplace_back(line.data() + start, end - start);
    start = end + 1;
    while (separator == ' ' && start < line.size() && line[start] == ' ') ++start;
  }
}

CsvCells cells_of(std::string_view line, const CsvDialect& dialect) {
  CsvCells cells;
  split_cells(line, dialect, cells);
  return cells;
}

std::string_view cell_text(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

bool is_formula(std::string_view text) {
  return text.size() > 1 && text.find_first_of(formula_starts) == 0;
}

bool is_spreadsheet_error(std::string_view cell) {
  cell = cell_text(cell);
  if (cell.size() < 3 || !cell.starts_with('#')) return false;
  const bool capitals = std::ranges::none_of(
      cell, [](char letter) { return letter == ' ' || (letter >= 'a' && letter <= 'z'); });
  return capitals && (cell.ends_with('!') || cell.ends_with('?') || says_missing(cell));
}

std::string cell_label(std::string_view cell) {
  std::string_view text = cell_text(cell);
  if (text.starts_with('\'') && is_formula(text.substr(1))) {
    text.remove_prefix(1);
  } else if (text.size() > 2 && text.front() == '\'' && text.back() == '\'') {
    text = text.substr(1, text.size() - 2);  // As PhysioNet's tables have their headings.
  }
  std::string label(text);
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
  const char* begin = cell.data();
  const char* end = begin + cell.size();
  while (begin != end && *begin == ' ') ++begin;
  while (begin != end && end[-1] == ' ') --end;
  if (begin == end) return std::nan("");
  double value = 0;
  const auto result = fast_float::from_chars_advanced(begin, end, value, options);
  if (result.ec == std::errc() && result.ptr == end && end[-1] != ',') return value;
  return unusual_value(cell, decimal);
}

bool is_number(std::string_view cell, DecimalMark decimal) {
  const std::optional<double> value = cell_value(cell, decimal);
  return value && !std::isnan(*value);
}

std::string with_plain_signs(std::string text) {
  for (const auto& [sign, plain] : {std::pair{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}}) {
    if (text.find(sign) != std::string::npos) replace_all(text, sign, plain);
  }
  return text;
}

std::optional<TimeOfDay> time_of_day(std::string_view cell) {
  std::string_view text = cell_text(cell);
  while (text.starts_with('\'') || text.starts_with('[')) text.remove_prefix(1);
  std::size_t start = text.find(':');
  if (start == std::string_view::npos) return std::nullopt;
  while (start > 0 && is_digit(text[start - 1])) --start;
  const std::string_view date = text.substr(0, start);
  if (!date.empty() && std::ranges::none_of(date, is_digit)) return std::nullopt;

  text.remove_prefix(start);
  std::array<double, 4> parts{};  // The fourth is milliseconds.
  const std::size_t count = take_clock_parts(text, parts);
  if (count < 2) return std::nullopt;
  if (count == 2 && date.empty()) return TimeOfDay{(parts[0] * 60) + parts[1], seconds_per_hour};

  double seconds = (parts[0] * seconds_per_hour) + (parts[1] * 60) + parts[2] + (parts[3] / 1000);
  if (const std::string half = lower_case(trim(text)); half == "am" || half == "pm") {
    seconds = std::fmod(seconds, seconds_per_day / 2) + (half == "pm" ? seconds_per_day / 2 : 0);
  }
  const std::optional<double> midnight = seconds_at_date(date);
  return midnight ? TimeOfDay{*midnight + seconds, 0} : TimeOfDay{seconds, seconds_per_day};
}

bool is_blank(std::string_view line) {
  line = trim(line);
  return line.empty() || line == "\x1A";  // Old Windows programs end a text with that.
}

bool is_comment(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return line.starts_with('%');
  // A word in capitals with a number after it is an error in a language that is not listed.
  const std::size_t end = std::min(line.find_first_of(",;\t|"), line.size());
  const std::string_view first = line.substr(0, end);
  const std::string_view next = trim(line.substr(std::min(end + 1, line.size())));
  const bool before_number =
      first.size() > 2 && !next.empty() && (is_digit(next.front()) || next.front() == '-') &&
      std::ranges::none_of(first, [](char letter) {
        return letter == ' ' || is_digit(letter) || (letter >= 'a' && letter <= 'z');
      });
  return !before_number && !is_spreadsheet_error(first);
}

std::string_view heading_mark(std::string_view line) {
  if (line.size() < 2 || (line[0] != '#' && line[0] != '%') || !is_comment(line)) return {};
  if (line[1] == ' ') return line.substr(0, 2);
  return line.substr(0, is_letter(line[1]) ? 1 : 0);
}

bool is_blank_row(const CsvCells& cells) {
  return cells.size() > 1 && std::all_of(cells.begin(), cells.end(), [](std::string_view cell) {
           return cell_text(cell).empty();
         });
}

}  // namespace firth::formats
