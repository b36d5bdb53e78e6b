#include "formats/csv/notes_rewriter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/csv/headings.hpp"
#include "formats/csv/title.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

char choose_separator(const CsvTable& table, const os::Path& path) {
  const CsvDialect& dialect = table.layout.dialect;
  const std::string extension = extension_of(path);
  if (extension == extension_of(table.info.files.front()) || extension == ".txt") {
    return dialect.separator;
  }
  if (extension == ".tsv") return '\t';
  return dialect.decimal == DecimalMark::comma ? ';' : ',';
}

bool is_renamed(const RewrittenColumn& column) {
  return column.renamed.has_value();
}

std::string heading_of(const Channel& channel) {
  return channel.unit.empty() ? channel.name : fmt::format("{} ({})", channel.name, channel.unit);
}

}  // namespace

NotesRewriter::NotesRewriter(const CsvTable& table, std::vector<RewrittenColumn> columns,
                             const OutputRequest& request)
    : table_(table),
      columns_(std::move(columns)),
      has_all_columns_(columns_.size() == table.layout.columns.size() &&
                       std::ranges::is_sorted(columns_, {}, &RewrittenColumn::source) &&
                       std::ranges::none_of(columns_, is_renamed)),
      ratio_(rate_ratio(table.info, request)),
      separator_(choose_separator(table, request.path)) {
  for (const TitleRow& row : table.layout.title) {
    title_[std::string(cell_text(cells_of(row.text, table.layout.dialect).front()))] = &row;
  }
}

void NotesRewriter::add_cell(std::string_view cell, std::string& text) const {
  const CsvDialect& dialect = table_.layout.dialect;
  const bool same_separator = separator_ == dialect.separator;
  if (same_separator && !cell.empty() && is_digit(cell.front())) {
    text += cell;
    return;
  }
  const bool quoted = trim(cell).starts_with('"');
  const bool runs = is_formula(cell_text(cell)) && !cell_value(cell, dialect.decimal);
  if (!runs && (same_separator || quoted || cell.find(separator_) == std::string_view::npos)) {
    text += cell;
    return;
  }
  std::string plain(cell_text(cell));
  if (quoted) replace_all(plain, "\"\"", "\"");
  text += text_cell(std::move(plain), separator_);
}

std::string NotesRewriter::with_new_numbers(std::string_view line, TitleKind kind) const {
  if (ratio_ == Ratio{}) return std::string(line);
  const CsvDialect& dialect = table_.layout.dialect;
  std::string result;
  std::size_t done = 0;
  for (const TitleNumber& each : title_numbers(line, kind, dialect)) {
    double number = times(
        each.number, each.meaning == TitleNumber::Meaning::period ? inverse_of(ratio_) : ratio_);
    if (each.meaning == TitleNumber::Meaning::samples) number = std::ceil(number);
    std::string digits = fmt::format("{:.12g}", number);
    if (dialect.decimal == DecimalMark::comma && each.text.find('.') == std::string_view::npos) {
      std::ranges::replace(digits, '.', ',');
    }
    const auto at = static_cast<std::size_t>(each.text.data() - line.data());
    result.append(line.substr(done, at - done)).append(digits);
    done = at + each.text.size();
  }
  return result.append(line.substr(done));
}

std::string NotesRewriter::with_new_names(std::string line) const {
  const CsvCells names = listed_names(line);
  if (has_all_columns_ || names.size() != table_.layout.numeric.back() + 1) return line;
  std::vector<std::string> kept;
  for (const auto& [column, sample, renamed] : columns_) {
    if (column < names.size()) kept.emplace_back(renamed ? renamed->name : trim(names[column]));
  }
  const std::size_t start = names.front().data() - line.data();
  const std::size_t end = names.back().data() + names.back().size() - line.data();
  return line.replace(start, end - start, join(kept, ','));
}

// The lines of the list that starts at this row of the title, for the output's channels.
std::vector<std::string> NotesRewriter::channel_list(std::size_t first_row) const {
  const std::vector<TitleRow>& title = table_.layout.title;
  const auto count =
      static_cast<std::size_t>(std::ranges::count(title, TitleKind::channel, &TitleRow::kind)) / 2;
  const std::size_t end = table_.layout.numeric.back() + 1;
  std::vector<std::string> lines = {""};
  for (const auto& [column, sample, renamed] : columns_) {
    if (column + count < end || column >= end) continue;
    const std::size_t row = first_row + 1 + (2 * (column + count - end));
    lines.push_back(renamed ? renamed->name : title[row].text);
    lines.push_back(renamed ? renamed->unit : title[row + 1].text);
  }
  const std::string_view heading = trim(title[first_row].text);
  lines.front() = fmt::format("{}{}", lines.size() / 2, heading.substr(heading.find(' ')));
  return lines;
}

void NotesRewriter::add_title(std::string& text) const {
  const std::vector<TitleRow>& title = table_.layout.title;
  std::uint64_t line = 1;
  const auto add_blank_lines_before = [&](std::uint64_t next) {
    for (; line < next; ++line) text += table_.line_end;
  };
  for (std::size_t i = 0; i < title.size(); ++i) {
    const TitleRow& row = title[i];
    add_blank_lines_before(row.line);
    line += 1 + std::ranges::count(row.text, '\n');
    if (names_separator(row.text)) {
      text += fmt::format("sep={}{}", separator_, table_.line_end);
    } else if (row.kind != TitleKind::channel || has_all_columns_) {
      add_line(row.text, row, text);
    } else if (i == 0 || title[i - 1].kind != TitleKind::channel) {
      for (const std::string& each : channel_list(i)) add_line(each, row, text);
    }
  }
  add_blank_lines_before(table_.body.number);
}

void NotesRewriter::add_row(RowKind kind, const CsvRows& rows, std::string& text) const {
  if (kind == RowKind::blank) return;
  const auto repeated = title_.find(cell_text(rows.cells().front()));
  if (kind == RowKind::event) {
    add_line(rows.line(), {.kind = TitleKind::cells}, text);
  } else if (repeated != title_.end()) {
    add_line(rows.line(), *repeated->second, text);
  } else {
    add_line(rows.line(), {.kind = TitleKind::channel}, text);  // Its numbers stay as they are.
  }
}

std::vector<std::string> NotesRewriter::cells_for_output(const CsvCells& all,
                                                         const TitleRow& like) const {
  const auto from = [&](std::size_t index) {
    return all.begin() + static_cast<std::ptrdiff_t>(std::min(index, all.size()));
  };
  std::vector<std::string> cells(all.begin(), from(like.keys));
  for (const auto& [column, sample, renamed] : columns_) {
    if (renamed && like.kind == TitleKind::names) {
      cells.push_back(text_cell(heading_of(*renamed), separator_));
    } else if (renamed && like.kind == TitleKind::cells) {
      cells.emplace_back();
    } else {
      cells.emplace_back(like.keys + column < all.size() ? all[like.keys + column] : "");
    }
  }
  cells.insert(cells.end(), from(like.keys + table_.layout.columns.size()), all.end());
  return cells;
}

void NotesRewriter::add_line(std::string_view line, const TitleRow& like, std::string& text) const {
  const std::string changed = with_new_names(with_new_numbers(line, like.kind));
  const std::string_view mark = heading_mark(changed);
  const std::string_view rest = std::string_view(changed).substr(mark.size());
  // A comment is not cut into cells, except to keep a spreadsheet from running a part of it.
  const bool whole = is_comment(changed) && !like.has_cell_per_column();
  CsvCells cells = cells_of(rest, whole ? CsvDialect{separator_} : table_.layout.dialect);
  std::vector<std::string> chosen;
  if (like.has_cell_per_column() && !has_all_columns_) {
    chosen = cells_for_output(cells, like);
    cells.assign(chosen.begin(), chosen.end());
  }
  text += mark;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) text += separator_;
    if (i == 0 && !mark.empty() && whole) {
      text += cells[i];
    } else {
      add_cell(cells[i], text);
    }
  }
  text += table_.line_end;
}

}  // namespace firth::formats
