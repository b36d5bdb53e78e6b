#include "formats/csv/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

bool is_known_unit(std::string_view text) {
  constexpr auto units = std::to_array<std::string_view>(
      {"%", "a.u.", "au", "bpm", "counts", "deg", "hz", "microvolts", "millivolts", "mmhg", "mv",
       "na", "nv", "pa", "uv", "v", "volt", "volts"});
  return seconds_in(text) || std::find(units.begin(), units.end(), plain_unit(text)) != units.end();
}

bool is_bracketed(std::string_view text) {
  return (text.starts_with('(') && text.ends_with(')')) ||
         (text.starts_with('[') && text.ends_with(']'));
}

std::string without_brackets(const std::string& text) {
  return is_bracketed(text) ? std::string(trim(text.substr(1, text.size() - 2))) : text;
}

// "Fz (uV)" is a name and a unit; "EMG (left)" is a name.
CsvColumn column_named(const std::string& label) {
  const std::size_t open = label.find_last_of("([");
  if (open == 0 || open == std::string::npos || !is_bracketed(label.substr(open))) return {label};
  const std::string unit = without_brackets(label.substr(open));
  if (!is_known_unit(unit)) return {label};
  return {std::string(trim(label.substr(0, open))), unit};
}

enum class Content : std::uint8_t { missing, whole, fraction, text };

class LayoutFinder {
 public:
  LayoutFinder(std::span<const SampleLine> sample, const CsvDialect& dialect)
      : sample_(sample), dialect_(dialect) {
    std::map<std::size_t, std::size_t> widths;
    std::vector<std::ptrdiff_t> lead;  // Of numbers over texts, in each column.
    for (const std::string_view line : typical_lines(sample)) {
      const std::vector<Content> row = contents_of(cells_of(line));
      ++widths[row.size()];
      lead.resize(std::max(lead.size(), row.size()));
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (row[i] != Content::missing) lead[i] += row[i] == Content::text ? -1 : 1;
        fractions_ = fractions_ || row[i] == Content::fraction;
      }
    }
    width_ = std::max_element(widths.rbegin(), widths.rend(), [](const auto& a, const auto& b) {
               return a.second < b.second;
             })->first;
    for (std::size_t i = 0; i < width_; ++i) {
      if (lead[i] > 0) numeric_.push_back(i);
    }
  }

  [[nodiscard]] std::size_t width() const noexcept { return width_; }

  [[nodiscard]] std::optional<std::size_t> first_frame() const {
    for (std::size_t row = 0; row < sample_.size() && !numeric_.empty(); ++row) {
      if (is_frame(row) && (is_complete(row) || !has_heading_below(row))) return row;
    }
    return std::nullopt;
  }

  // The cells of a row above the frames, if it has one for most columns.
  [[nodiscard]] std::optional<std::vector<std::string>> labels(std::size_t row) const {
    std::string_view line = sample_[row].text;
    line.remove_prefix(heading_mark(line).size());
    std::vector<std::string> found;
    for (const std::string_view cell : cells_of(line)) found.push_back(cell_label(cell));
    const auto filled = std::count_if(found.begin(), found.end(),
                                      [](const std::string& label) { return !label.empty(); });
    const bool unnamed_index = found.size() == width_ && found.front().empty() && filled > 0;
    if (!unnamed_index && 2 * static_cast<std::size_t>(filled) <= numeric_.size()) {
      return std::nullopt;
    }
    // A title in a file with spaces or commas between cells has any number of them.
    if (found.size() > width_ && (dialect_.separator == ' ' || width_ == 1)) return std::nullopt;
    return found;
  }

  // Whether a row is 0, 1, 2, ... or 1, 2, 3, ..., as data frames name their columns.
  [[nodiscard]] bool counts_columns(std::size_t row) const {
    CsvCells cells = cells_of(sample_[row].text);
    if (cell_text(cells.front()).empty()) cells.erase(cells.begin());
    if (cells.size() < 2) return false;
    const std::size_t first = cell_text(cells.front()) == "1" ? 1 : 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cell_text(cells[i]) != std::to_string(first + i)) return false;
    }
    return true;
  }

  // For such a row: whether the rows below are unlike it.
  [[nodiscard]] bool stands_out(std::size_t row) const {
    return (fractions_ && width_ > 2) || cell_text(cells_of(sample_[row].text).front()).empty();
  }

 private:
  [[nodiscard]] CsvCells cells_of(std::string_view line) const {
    CsvCells cells;
    split_cells(line, dialect_.separator, cells);
    return cells;
  }

  [[nodiscard]] std::vector<Content> contents_of(const CsvCells& cells) const {
    std::vector<Content> contents;
    for (const std::string_view cell : cells) {
      const std::optional<double> value = cell_value(cell, dialect_.decimal);
      if (!value || std::isnan(*value)) {
        contents.push_back(value ? Content::missing : Content::text);
      } else {
        contents.push_back(*value == std::floor(*value) ? Content::whole : Content::fraction);
      }
    }
    return contents;
  }

  // What a row has in the columns of numbers.
  [[nodiscard]] std::vector<Content> numeric_contents(std::size_t row) const {
    std::vector<Content> all = contents_of(cells_of(sample_[row].text));
    all.resize(width_, Content::missing);
    std::vector<Content> contents;
    for (const std::size_t column : numeric_) contents.push_back(all[column]);
    return contents;
  }

  [[nodiscard]] bool has(std::size_t row, Content content) const {
    const std::vector<Content> contents = numeric_contents(row);
    return std::find(contents.begin(), contents.end(), content) != contents.end();
  }

  // A row that starts with a number is a frame even if a later cell is spoilt, so that this is
  // reported and not taken for a name.
  [[nodiscard]] bool is_frame(std::size_t row) const {
    const CsvCells cells = cells_of(sample_[row].text);
    if (is_blank_or_comment(sample_[row].text) || is_blank_row(cells)) return false;
    const Content first = numeric_contents(row).front();
    if (first == Content::whole || first == Content::fraction) return true;
    if (has(row, Content::text)) return is_spoilt_frame(row);
    return cells.size() >= width_ && (numeric_.front() == 0 || has(row, Content::whole) ||
                                      has(row, Content::fraction) || clock_seconds(cells.front()));
  }

  // For a row that starts with text. Names may be numbers, but not below other names, and not
  // fractions beside a name with digits or a spreadsheet's error.
  [[nodiscard]] bool is_spoilt_frame(std::size_t row) const {
    const CsvCells cells = cells_of(sample_[row].text);
    const std::vector<Content> contents = numeric_contents(row);
    if (cells.size() != width_ || std::count(contents.begin(), contents.end(), Content::text) > 1) {
      return false;
    }
    const std::string_view cell = cells[numeric_.front()];
    const bool like_a_value = cell.find_first_of("#0123456789") != std::string_view::npos;
    if (row == 0 || cells_of(sample_[row - 1].text).size() != width_ ||
        has(row - 1, Content::missing) || is_blank_or_comment(sample_[row - 1].text)) {
      return like_a_value && has(row, Content::fraction);
    }
    if (contents.size() == 1) return ends_in_fraction(cell_text(cell)) || cell.starts_with('#');
    return has(row, Content::fraction) || (like_a_value && has(row, Content::whole));
  }

  [[nodiscard]] bool is_complete(std::size_t row) const {
    const std::vector<Content> all = contents_of(cells_of(sample_[row].text));
    return !has(row, Content::missing) && !has(row, Content::text) && numeric_.size() > 1 &&
           all.size() >= width_;
  }

  // Then a row with a number in it, such as "Rate,250", is still part of the title.
  [[nodiscard]] bool has_heading_below(std::size_t row) const {
    constexpr std::size_t longest_title = 40;
    const std::size_t end = std::min(row + longest_title, sample_.size() - 1);
    for (std::size_t below = row + 1; below < end && width_ > 1; ++below) {
      if (is_complete(below)) return false;
      const std::vector<Content> all = contents_of(cells_of(sample_[below].text));
      const auto texts =
          static_cast<std::size_t>(std::count(all.begin(), all.end(), Content::text));
      const bool after_frames =
          below > row + 1 && numeric_.size() == 1 && is_frame(below - 1) && is_frame(below - 2);
      if (after_frames) return false;
      if (texts >= std::max<std::size_t>(2, numeric_.size()) && !is_frame(below)) return true;
    }
    return false;
  }

  std::span<const SampleLine> sample_;
  CsvDialect dialect_;
  std::size_t width_ = 0;
  std::vector<std::size_t> numeric_;
  bool fractions_ = false;
};

bool are_units(const std::vector<std::string>& labels) {
  const auto count = [&](auto test) { return std::count_if(labels.begin(), labels.end(), test); };
  const auto units =
      count([](const std::string& label) { return is_known_unit(label) || is_bracketed(label); });
  return 2 * units >= count([](const std::string& label) { return label.size() > 1; }) && units > 0;
}

// The rows above the frames, nearest first, less blank ones.
std::vector<std::size_t> rows_above(std::span<const SampleLine> sample, const CsvLayout& layout) {
  std::vector<std::size_t> rows;
  CsvCells cells;
  for (std::size_t row = layout.first_row; row-- > 0;) {
    split_cells(sample[row].text, layout.dialect.separator, cells);
    const bool ruled = sample[row].text.find_first_not_of("-=_+|,; \t") == std::string::npos;
    if (!ruled && !is_blank_row(cells) && !sample[row].text.starts_with("sep="))
      rows.push_back(row);
  }
  return rows;
}

void name_columns(std::span<const SampleLine> sample, const LayoutFinder& finder,
                  CsvLayout& layout) {
  const std::vector<std::size_t> rows = rows_above(sample, layout);
  if (rows.empty()) return;
  std::optional<std::vector<std::string>> names = finder.labels(rows[0]);
  std::vector<std::string> units;
  std::size_t top = rows[0];
  if (names && rows.size() > 1 && are_units(*names) && finder.labels(rows[1])) {
    top = rows[1];
    units = *std::exchange(names, finder.labels(top));
  }
  if (!names) return;
  layout.heading_rows = layout.first_row - top;

  // R gives its row names no cell in the header.
  if (names->size() + 1 == finder.width() && sample[layout.first_row].text.starts_with("\"1\"")) {
    names->insert(names->begin(), "");
    layout.heading_rows = 0;
  }
  layout.columns.resize(std::max(layout.columns.size(), names->size()));
  for (std::size_t i = 0; i < names->size(); ++i) {
    layout.columns[i] = column_named((*names)[i]);
    if (i < units.size() && !units[i].empty()) layout.columns[i].unit = without_brackets(units[i]);
  }
}

}  // namespace

std::optional<double> seconds_in(std::string_view unit) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"s", 1},
                                                                             {"sec", 1},
                                                                             {"secs", 1},
                                                                             {"second", 1},
                                                                             {"seconds", 1},
                                                                             {"ms", 1e-3},
                                                                             {"msec", 1e-3},
                                                                             {"millis", 1e-3},
                                                                             {"milliseconds", 1e-3},
                                                                             {"us", 1e-6},
                                                                             {"usec", 1e-6},
                                                                             {"microseconds", 1e-6},
                                                                             {"ns", 1e-9},
                                                                             {"min", 60},
                                                                             {"minutes", 60},
                                                                             {"h", 3600},
                                                                             {"hours", 3600}});
  const std::string name = plain_unit(unit);
  for (const auto& [known, seconds] : units) {
    if (name == known) return seconds;
  }
  return std::nullopt;
}

CsvLayout find_layout(std::span<const SampleLine> sample, const CsvDialect& dialect,
                      std::string_view file, std::vector<std::string>& warnings) {
  const LayoutFinder finder(sample, dialect);
  const std::optional<std::size_t> first = finder.first_frame();
  if (!first) reject(file, "it has no rows of numbers");
  CsvLayout layout{.dialect = dialect, .first_row = *first};
  layout.columns.resize(finder.width());
  name_columns(sample, finder, layout);

  const bool unnamed = std::all_of(layout.columns.begin(), layout.columns.end(),
                                   [](const CsvColumn& column) { return column.name.empty(); });
  if (unnamed && *first + 1 < sample.size() && finder.counts_columns(*first)) {
    const bool heading = finder.stands_out(*first);
    warnings.push_back(fmt::format("{}: line {}, {}, is taken as {}", file,
                                   sample[*first].place.number, excerpt(sample[*first].text),
                                   heading ? "the columns' names" : "samples and not as names"));
    if (heading) ++layout.first_row;
    if (heading) name_columns(sample, finder, layout);
  }
  for (const SampleLine& line : sample.first(layout.first_row))
    layout.preamble.push_back(line.text);
  return layout;
}

}  // namespace firth::formats
