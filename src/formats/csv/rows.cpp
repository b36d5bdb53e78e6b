#include "formats/csv/rows.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace firth::formats {
namespace {

bool starts_like_number(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('"')) cell.remove_prefix(1);
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  return !cell.empty() && is_digit(cell.front());
}

// Quick, and true of nearly every number and time.
bool looks_like_value(std::string_view cell) {
  return starts_like_number(cell) && is_digit(cell.back());
}

}  // namespace

RowRules::RowRules(const CsvLayout& layout)
    : dialect(layout.dialect),
      width(layout.columns.size()),
      usual_cells(layout.usual_cells),
      lead(layout.numeric.front()) {
  for (std::size_t i = 0; i < width; ++i) {
    const ColumnRole role = layout.columns[i].role;
    if (role == ColumnRole::time) timed = true;
    if (role == ColumnRole::signal && std::ranges::binary_search(layout.numeric, i)) {
      signals.push_back(i);
    } else if (role != ColumnRole::time && role != ColumnRole::counter) {
      markers.push_back(i);
    }
  }
  if (signals.empty()) signals = {layout.numeric.back()};
}

CsvRows::CsvRows(const os::File& file, const TableEncoding& encoding, const RowRules& rules)
    : rules_(rules), lines_(file, encoding) {}

RowKind CsvRows::next() {
  const std::optional<std::string_view> line = lines_.next();
  if (!line) return RowKind::end;
  line_ = *line;
  split_cells(line_, rules_.dialect, cells_);
  cells_in_line_ = cells_.size();
  if (cells_in_line_ < rules_.width) cells_.resize(rules_.width);
  const bool usual = looks_like_value(cells_[rules_.lead]) &&
                     looks_like_value(cells_[rules_.signals.front()]) && !line_.starts_with('#') &&
                     !line_.starts_with('%');
  return usual ? RowKind::frame : kind_of_unusual_row();
}

bool CsvRows::has_marker() const {
  const auto is_marker = [&](std::string_view cell) {
    const std::optional<double> value = cell_value(cell, rules_.dialect.decimal);
    return !value || std::islessgreater(*value, 0.0);
  };
  const auto is_text = [&](std::string_view cell) {
    return !cell_value(cell, rules_.dialect.decimal);
  };
  return std::ranges::any_of(rules_.markers, [&](auto i) { return is_marker(cells_[i]); }) ||
         std::ranges::any_of(std::span(cells_).subspan(rules_.width), is_text);
}

RowKind CsvRows::kind_of_unusual_row() const {
  const DecimalMark decimal = rules_.dialect.decimal;
  if (is_blank(line_) || (cells_in_line_ > 1 && is_blank_row(cells_))) return RowKind::blank;
  if (is_comment(line_)) return RowKind::comment;

  const bool no_samples = std::ranges::all_of(
      rules_.signals, [&](std::size_t i) { return cell_text(cells_[i]).empty(); });
  const std::string_view lead = cells_[rules_.lead];
  if (!cell_value(lead, decimal) && !time_of_day(lead)) {
    // "12x" is a damaged number, and "10 msec/sample" is a note.
    const bool damaged =
        cell_text(lead).starts_with('#') ||
        (starts_like_number(lead) && cell_text(lead).find(' ') == std::string_view::npos);
    return damaged ? RowKind::frame : RowKind::text;
  }
  if (no_samples && cell_text(lead).empty() && cells_in_line_ <= rules_.lead) return RowKind::text;
  if (no_samples && rules_.timed && has_marker()) return RowKind::event;
  // A row of units may have none for its first column.
  const bool words =
      cell_text(lead).empty() &&
      std::ranges::none_of(cells_, [&](auto cell) { return is_number(cell, decimal); }) &&
      std::ranges::any_of(rules_.signals, [&](auto i) { return !cell_value(cells_[i], decimal); });
  return words ? RowKind::text : RowKind::frame;
}

}  // namespace firth::formats
