#include "formats/csv/interruptions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/csv/title.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

std::vector<double> rates_in(std::string_view line, const CsvDialect& dialect) {
  std::vector<double> rates;
  for (const TitleNumber& each : title_numbers(line, TitleKind::prose, dialect)) {
    if (each.meaning != TitleNumber::Meaning::samples) rates.push_back(each.rate);
  }
  return rates;
}

}  // namespace

Interruptions::Interruptions(const CsvLayout& layout, const RowRules& rules, std::string_view file)
    : layout_(layout), rules_(rules), file_(file), rates_(distinct_rates(layout)) {
  for (const TitleRow& row : layout.title) {
    if (std::ranges::none_of(row.text, is_letter)) continue;
    title_.emplace(cell_text(cells_of(row.text, layout.dialect).front()), &row);
  }
}

std::string Interruptions::add(RowKind kind, const CsvRows& rows) {
  const std::uint64_t line = rows.lines().place().number;
  if (open_.first_line == 0) open_.first_line = line;
  if (kind == RowKind::blank) {
    // With several columns, an empty line is not how any program writes missing samples.
    const bool may_be_missing = rules_.usual_cells == 1 || rows.cells_in_line() > 1;
    if (may_be_missing && open_.blank_line == 0) open_.blank_line = line;
    return {};
  }
  if (add_repeated(rows)) return {};
  if (kind == RowKind::comment) return note_text(rows.line());
  add_text(rows);
  std::vector<std::string> words;
  for (const std::string_view cell : rows.cells()) {
    if (!cell_text(cell).empty()) words.push_back(cell_label(cell));
  }
  return join(words, ' ');
}

// A row with the key of a title row may give another date, but not other names or another rate.
bool Interruptions::add_repeated(const CsvRows& rows) {
  const std::string_view line = trim(rows.line());
  const std::uint64_t number = rows.lines().place().number;
  const auto [first, last] = title_.equal_range(cell_text(rows.cells().front()));
  const auto same =
      std::find_if(first, last, [&](auto& each) { return trim(each.second->text) == line; });
  const std::vector<double> rates =
      same == last ? rates_in(line, layout_.dialect) : std::vector<double>();
  if (same == last && open_.other_table.line == 0) {
    if (std::any_of(first, last,
                    [](auto& each) { return each.second->kind == TitleKind::names; })) {
      open_.other_table = {number, "names other columns than the first header"};
    } else if (!rates.empty() && !rates_.empty() &&
               !std::ranges::binary_search(rates_, rates.front())) {
      open_.other_table = {number, "gives another rate than the title"};
    }
  }
  if (first == last) return false;
  const TitleRow& row = *(same == last ? first : same)->second;
  const bool block = !row.has_cell_per_column() || is_title_key(rows.cells().front());
  // A comment that happens to be repeated starts no block, unless it gives the rate.
  if (is_comment(line) && block && rates_in(line, layout_.dialect).empty()) return false;
  open_.kind = std::max(open_.kind, block ? Interruption::title : Interruption::names);
  return true;
}

void Interruptions::add_text(const CsvRows& rows) {
  const CsvCells& cells = rows.cells();
  const std::uint64_t line = rows.lines().place().number;
  const std::string_view lead = cell_text(cells[rules_.lead]);
  const bool has_numbers = std::ranges::any_of(
      rules_.signals, [&](std::size_t i) { return is_number(cells[i], layout_.dialect.decimal); });
  const auto filled = static_cast<std::size_t>(std::ranges::count_if(
      layout_.numeric, [&](std::size_t i) { return !cell_text(cells[i]).empty(); }));
  if (!has_numbers && std::ranges::none_of(rows.line(), is_letter) && lead.empty() &&
      std::ranges::any_of(rows.line(), is_digit)) {
    reject_line(file_, line, "has numbers, but not in the columns of the rows above it");
  }
  // Between spaces, any sentence has many cells.
  const bool fills_row =
      filled == layout_.numeric.size() &&
      (layout_.dialect.separator != ' ' || rows.cells_in_line() == rules_.usual_cells);
  if ((!has_numbers && !fills_row) || open_.damage.line != 0) return;
  open_.numbers_line = line;
  if (has_numbers || layout_.numeric.size() == 1) {
    open_.damage = {
        line,
        fmt::format("has {} in {}, which is not a {}; leave the cell empty if "
                    "the value is missing",
                    excerpt(lead), layout_.describe(rules_.lead),
                    layout_.columns[rules_.lead].role == ColumnRole::time ? "time" : "number")};
  } else {
    open_.damage = {line,
                    "has text where the rows around it have numbers; remove it, or save "
                    "each table as a file of its own"};
  }
  // Below the frames, "Mean" and "Total" start a summary, but "about 0.5" is a damaged frame.
  if (has_numbers && std::ranges::any_of(lead, is_digit) && open_.kind == Interruption::notes) {
    reject_line(file_, line, open_.damage.problem);
  }
}

Interruption Interruptions::end_before(std::uint64_t frame) {
  const Rows rows = std::exchange(open_, {});
  if (rows.other_table.line != 0) {
    reject_line(file_, rows.other_table.line,
                rows.other_table.problem + "; save each table as a file of its own");
  }
  if (rows.kind != Interruption::notes) return rows.kind;
  if (rows.damage.line != 0) reject_line(file_, rows.damage.line, rows.damage.problem);
  if (rows.blank_line != 0) {
    if (first_blank_line_ == 0) first_blank_line_ = rows.blank_line;
    frames_after_blanks_ += frame > 0 ? 1 : 0;
  }
  return Interruption::notes;
}

void Interruptions::finish(std::uint64_t frames, bool shows_gaps,
                           std::vector<std::string>& warnings) const {
  const bool double_spaced = frames > 2 && frames_after_blanks_ + 1 == frames;
  if (first_blank_line_ != 0 && !shows_gaps && !double_spaced) {
    reject_line(
        file_, first_blank_line_,
        "is empty, and may be a missing sample or only a blank row; write NaN in its cells, "
        "or remove it");
  }
  if (open_.numbers_line != 0) {
    warnings.push_back(
        fmt::format("{}: the rows from line {} on are taken as notes, and not as frames", file_,
                    open_.numbers_line));
  }
}

std::string note_text(std::string_view text) {
  text = trim(text);
  if (text.starts_with('#') || text.starts_with('%')) {
    text.remove_prefix(std::min(text.find_first_not_of("#%* \t"), text.size()));
  }
  return std::string(text);
}

}  // namespace firth::formats
