#include "formats/taps/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/contents.hpp"
#include "formats/taps/words.hpp"

namespace firth::formats {
namespace {

using Rows = std::vector<std::vector<double>>;

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Numbers with commas or white space between.
std::vector<double> parse_row(std::string_view text, std::string_view file) {
  std::vector<double> row;
  for (const std::string_view cell :
       split(text.substr(0, text.find_last_not_of(", \t\n") + 1), ',')) {
    if (trim(cell).empty())
      reject(file, fmt::format("there is an empty cell in {}", excerpt(text)));
    for (const std::string_view word : words_of(cell, " \t\n")) {
      const std::optional<double> number = to_number(word);
      if (word == "...") reject(file, "'...' stands for taps that were not printed; save them all");
      if (!number) reject(file, fmt::format("{} is not a number", excerpt(word)));
      row.push_back(*number);
    }
  }
  return row;
}

// MATLAB's "..." at the end of a line.
std::string join_continued(std::string_view text) {
  std::string joined;
  for (std::string_view line : words_of(text, "\n")) {
    const bool continued = line.ends_with("...");
    if (continued) line.remove_suffix(3);
    joined.append(line).push_back(continued ? ' ' : '\n');
  }
  return joined;
}

Matrix to_matrix(const Rows& rows, std::string_view file) {
  Matrix matrix{rows.size()};
  for (const std::vector<double>& row : rows) {
    if (row.size() != rows.front().size()) {
      reject(file, fmt::format("one row has {} numbers and another {}; put a filter on one line, "
                               "in one column or in [ ]",
                               rows.front().size(), row.size()));
    }
    matrix.values.insert(matrix.values.end(), row.begin(), row.end());
  }
  if (matrix.values.empty()) reject(file, "there are no taps in it");
  return matrix;
}

// Whether the commas of a table are decimal ones, as in "0,25;0,5".
bool has_decimal_commas(std::string_view text, std::string_view file) {
  const std::vector<std::string_view> cells = words_of(text, " \t\n;");
  if (holds(text, ".") || !holds(text, ",") || cells.size() < 2) return false;
  bool sure = cells.size() > words_of(text, "\n").size();  // Something else separates them.
  bool all_below_one = true;
  for (const std::string_view cell : cells) {
    const std::vector<std::string_view> parts = split(cell, ',');
    if (parts.size() > 2 || parts.back().empty()) return false;
    if (parts.size() == 2 && parts.back().front() == '-') return false;
    const bool padded = parts.back().size() > 1 && parts.back().front() == '0';
    sure = sure || parts.size() == 1 || padded || holds(cell, "e") || holds(cell, "E");
    all_below_one = all_below_one && (parts.front() == "0" || parts.front() == "-0");
  }
  if (sure || all_below_one) return true;
  reject(file, fmt::format("{} may be one number with a decimal comma, or two numbers; write "
                           "decimal points, or a space after each comma",
                           excerpt(cells.front())));
}

bool is_word(std::string_view cell) {
  return cell == "-" || (cell.find_first_of("+-.0123456789") != 0 && !to_number(cell));
}

// Data frames give their column of row numbers no name.
bool starts_unnamed(std::string_view line) {
  return line.find_first_of(",;") == 0;
}

// A title or the names of columns: words with no number among them.
bool is_heading(std::string_view line) {
  const std::vector<std::string_view> cells = words_of(line, ",;\t");
  return std::all_of(cells.begin(), cells.end(), is_word);
}

// 0, 1, 2, … above fractions, as a data frame names its columns.
bool numbers_columns(std::string_view line, std::string_view table) {
  const std::vector<std::string_view> cells = words_of(line, ",;\t");
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return starts_unnamed(line) || (cells.size() > 2 && holds(table, "."));
}

// Below a heading, this is no second one but a first tap that is spoilt.
bool is_spoilt_tap(std::string_view line) {
  const std::string text = lower_case(line);
  return text == "na" || text == "n/a" || text == "null" || ends_in_fraction(line);
}

// Takes off a first or last column that has a label or a remark in every row.
void drop_text_columns(std::vector<std::string_view>& lines, std::string_view file) {
  constexpr std::string_view separators = ",;\t";
  const auto all_have_word = [&](bool first) {
    return std::all_of(lines.begin(), lines.end(), [&](std::string_view line) {
      const std::vector<std::string_view> cells = words_of(line, separators);
      return cells.size() > 1 && is_word(first ? cells.front() : cells.back());
    });
  };
  if (lines.size() < 2) return;
  if (all_have_word(true)) {
    const auto label = [&](std::size_t row) {
      return lower_case(words_of(lines[row], separators).front());
    };
    if (lines.size() == 2 &&
        ((label(0) == "b" && label(1) == "a") || label(1).starts_with("den"))) {
      reject_iir(file, "it has a denominator");
    }
    for (std::string_view& line : lines) line.remove_prefix(line.find_first_of(separators) + 1);
  }
  if (all_have_word(false)) {
    for (std::string_view& line : lines) line = line.substr(0, line.find_last_of(separators));
  }
}

// Some programs put the number of taps above them, and a data frame puts its column's name, 0.
void refuse_doubtful_first(const std::vector<std::string_view>& lines, std::string_view file) {
  if (lines.size() < 4) return;
  const std::span rest = std::span(lines).subspan(1);
  const bool fractions = std::all_of(rest.begin(), rest.end(), [](std::string_view line) {
    return line.find_first_of(".e") != std::string_view::npos && to_number(line);
  });
  const auto alike = [](std::string_view a, std::string_view b) {
    const double x = to_number(a).value_or(0);
    return std::abs(x - to_number(b).value_or(0)) <= 1e-6 * std::abs(x);
  };
  const bool count = lines.front() == std::to_string(rest.size());
  const bool name =
      lines.front() == "0" && std::equal(rest.begin(), rest.end(), rest.rbegin(), alike);
  if (!fractions || !(count || name)) return;
  reject(file,
         fmt::format("the first line, {0}, may be {1}; remove it, or write {0}.0 if it is a tap",
                     lines.front(), count ? "the number of taps" : "a data frame's heading"));
}

// In one column, an empty cell is written as two quotes. Above a heading it is only a blank row.
bool has_empty_tap(const std::string& text) {
  const std::size_t last = ('\n' + text).rfind("\n\"\"\n");
  if (last == std::string::npos) return false;
  std::string below = text.substr(last);
  std::erase(below, '"');
  const std::vector<std::string_view> lines = words_of(below, "\n");
  return lines.empty() || !is_heading(lines.front());
}

struct TapsTable {
  std::string heading;  // The last line above the numbers, if any.
  std::string body;     // The rows of numbers, each ending in "\n".
};

TapsTable cut_table(std::string text, std::string_view file) {
  if (has_empty_tap(text)) reject(file, "there is an empty cell among the taps");
  replace_all(text, "\",\"", ";");
  replace_all(text, "\"", "");
  TapsTable table;
  std::vector<std::string_view> lines;
  for (const std::string_view line : words_of(text, "\n")) {
    if (line.find_first_not_of(",; \t") == std::string_view::npos) continue;
    const bool spoilt = !table.heading.empty() && is_spoilt_tap(line);
    if (lines.empty() && !spoilt && (is_heading(line) || numbers_columns(line, text))) {
      table.heading = line;
    } else {
      lines.push_back(line);
    }
  }
  if (table.heading.empty()) refuse_doubtful_first(lines, file);
  drop_text_columns(lines, file);
  for (const std::string_view line : lines) table.body.append(line).push_back('\n');
  return table;
}

// One filter that runs over several lines, each but the last ending in a comma.
bool is_wrapped_list(const std::vector<std::string_view>& lines) {
  return lines.size() > 1 && !lines.back().ends_with(',') &&
         std::all_of(lines.begin(), lines.end() - 1,
                     [](std::string_view line) { return line.ends_with(','); });
}

// In a spreadsheet's line, semicolons are between cells; among other separators, between rows.
void add_table_line(std::string_view line, std::string_view file, Rows& rows) {
  Rows pieces;
  for (const std::string_view piece :
       split(line.substr(0, line.find_last_not_of("; \t") + 1), ';')) {
    pieces.push_back(parse_row(piece, file));
  }
  const Matrix matrix = to_matrix(pieces, file);
  if (matrix.columns() == 1) pieces = {matrix.values};
  rows.insert(rows.end(), pieces.begin(), pieces.end());
}

// What a spreadsheet or data frame puts beside the taps: a count from 0, from 1, or around 0.
bool has_index_column(const Matrix& matrix, std::string_view heading) {
  const bool likely = matrix.rows >= 3 && (matrix.columns() == 2 || !heading.empty());
  const bool unnamed = (starts_unnamed(heading) || heading.starts_with("0\t")) &&
                       words_of(heading, ",;\t").size() + 1 == matrix.columns();
  if (matrix.columns() < 2 || !(likely || unnamed)) return false;
  const double first = matrix.at(0, 0);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    if (matrix.at(row, 0) != first + static_cast<double>(row)) return false;
  }
  const double half = static_cast<double>(matrix.rows) / 2;
  return first == 0 || first == 1 || first == -std::floor(half);
}

Matrix without_first_column(const Matrix& matrix) {
  Matrix columns = matrix.transposed();
  columns.values.erase(columns.values.begin(),
                       columns.values.begin() + static_cast<std::ptrdiff_t>(matrix.rows));
  return --columns.rows == 1 ? columns : columns.transposed();
}

Matrix parse_table(const std::string& text, std::string_view file) {
  auto [heading, body] = cut_table(text, file);
  if (has_decimal_commas(body, file)) replace_all(body, ",", ".");

  const std::vector<std::string_view> lines = words_of(body, "\n");
  if (is_wrapped_list(lines)) return to_matrix({parse_row(body, file)}, file);
  Rows rows;
  for (const std::string_view line : lines) add_table_line(line, file, rows);
  const Matrix matrix = to_matrix(rows, file);
  return has_index_column(matrix, heading) ? without_first_column(matrix) : matrix;
}

// What stands between the outer brackets.
Matrix parse_literal(std::string_view text, std::string_view file) {
  Rows rows;
  if (holds(text, "[")) {
    for (std::string_view row : words_of(text, "]")) {
      row.remove_prefix(std::min(row.find_first_not_of(",; \t\n["), row.size()));
      if (!row.empty()) rows.push_back(parse_row(row, file));
    }
    return to_matrix(rows, file);
  }
  const std::vector<std::string_view> lines = words_of(text, ";\n");
  for (const std::string_view line : lines) rows.push_back(parse_row(line, file));

  // Printed arrays wrap wherever the line is full.
  const bool wrapped = !holds(text, ";") && !rows.empty() &&
                       (lines.front().ends_with(',') || rows.back().size() < rows.front().size());
  return to_matrix(wrapped ? Rows{parse_row(text, file)} : rows, file);
}

}  // namespace

Matrix Matrix::transposed() const {
  Matrix result{columns()};
  for (std::size_t column = 0; column < columns(); ++column) {
    for (std::size_t row = 0; row < rows; ++row) result.values.push_back(at(row, column));
  }
  return result;
}

Matrix parse_matrix(std::string_view text, std::string_view file) {
  const std::string joined = join_continued(text);
  const std::string_view whole = trim(joined);
  const std::size_t open = whole.find('[');
  const std::string_view before = trim(whole.substr(0, open));
  if (open == std::string_view::npos || !(before.empty() || before.ends_with("array("))) {
    return parse_table(joined, file);
  }

  const std::size_t close = whole.rfind(']');
  if (close == std::string_view::npos) reject(file, "a '[' is never closed; is the file cut off?");
  const std::string_view after = whole.substr(close + 1);
  if (after.find_first_not_of(".');, \t\n") != std::string_view::npos) {
    reject(file, fmt::format("{} follows the numbers; firth does no arithmetic, but --taps-scale "
                             "multiplies the taps",
                             excerpt(after)));
  }
  const Matrix matrix = parse_literal(whole.substr(open + 1, close - open - 1), file);
  return holds(after, "'") ? matrix.transposed() : matrix;
}

}  // namespace firth::formats
