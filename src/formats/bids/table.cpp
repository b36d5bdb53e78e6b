#include "formats/bids/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::size_t most_bids_bytes = 32U << 20U;
constexpr std::size_t most_bids_columns = 256;
constexpr std::size_t most_bids_cells = 4'000'000;

constexpr std::string_view no_bids_value = "n/a";

// Quotes keep a tab within its cell.
BidsTable::Row bids_cells(std::string_view line) {
  line.remove_suffix(line_end_of(line).size());
  BidsTable::Row cells;
  bool is_quoted = false;
  for (const std::string_view piece : split(line, '\t')) {
    if (is_quoted) {
      cells.back().append("\t").append(piece);
    } else {
      cells.emplace_back(piece);
    }
    is_quoted =
        cells.back().starts_with('"') && (std::ranges::count(piece, '"') % 2 == 0) == is_quoted;
  }
  while (!cells.empty() && trim(cells.back()).empty()) cells.pop_back();
  return cells;
}

}  // namespace

BidsTable::BidsTable(const os::Path& path, std::string_view needed, std::string_view encoding)
    : file_(path.string()) {
  const os::FileStatus status = os::status_of(path);
  if (status.kind == os::FileKind::stream) reject(file_, "is a pipe or device, and not a table");
  const bool is_empty = status.kind == os::FileKind::regular && status.size == 0;
  const std::string text =
      is_empty ? "" : decode_file_text(read_whole(path, most_bids_bytes, "a BIDS table"), encoding);
  const std::size_t lines = count_lines(text);
  check_count(file_, lines, "lines", most_events + 1);
  std::size_t number = 0;
  for (const std::string_view line : lines_with_ends(text)) {
    ++number;
    check_count(file_, std::ranges::count(line, '\t') + 1, "columns", most_bids_columns);
    Row cells = bids_cells(line);
    if (cells.empty()) continue;
    if (headings_.empty()) {
      check_count(file_, lines * cells.size(), "cells", most_bids_cells);
      for (const std::string& cell : cells) headings_.emplace_back(trim(cell));
      if (has_column(needed)) continue;
      reject(file_, fmt::format("has no column '{}'; a BIDS table starts with a line of headings, "
                                "with tabs between them",
                                needed));
    }
    if (cells.size() > headings_.size()) {
      reject(file_, fmt::format("line {}: there are {} cells under {} headings", number,
                                cells.size(), headings_.size()));
    }
    rows.push_back(std::move(cells));
  }
  if (headings_.empty()) headings_.emplace_back(needed);
}

bool BidsTable::has_column(std::string_view heading) const {
  return std::ranges::find(headings_, heading) != headings_.end();
}

std::string_view BidsTable::cell(const Row& row, std::string_view heading) const {
  const std::size_t column = std::ranges::find(headings_, heading) - headings_.begin();
  if (column >= row.size()) return {};
  std::string_view text = trim(row[column]);
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) {
    text = text.substr(1, text.size() - 2);
  }
  return text == no_bids_value ? std::string_view() : text;
}

std::optional<double> BidsTable::number(const Row& row, std::string_view heading) const {
  const std::string_view text = cell(row, heading);
  if (text.empty()) return std::nullopt;
  const std::optional<double> value = to_number(text);
  if (value && std::isnan(*value)) return std::nullopt;
  if (value && std::isfinite(*value)) return value;
  reject(file_, fmt::format("{} in the column '{}' is not a number", excerpt(text), heading));
}

void BidsTable::set(Row& row, std::string_view heading, std::string_view text) {
  const std::size_t column = std::ranges::find(headings_, heading) - headings_.begin();
  if (column == headings_.size()) headings_.emplace_back(heading);
  row.resize(std::max(row.size(), column + 1));
  row[column] = decode_line(text);
  if (row[column].starts_with('"')) replace_all(row[column], "\"", "'");
}

std::string BidsTable::text() const {
  std::string text;
  const auto add_line = [&](const Row& row) {
    for (std::size_t column = 0; column < headings_.size(); ++column) {
      const bool has_value = column < row.size() && !row[column].empty();
      text.append(has_value ? std::string_view(row[column]) : no_bids_value).push_back('\t');
    }
    text.back() = '\n';
  };
  add_line(headings_);
  std::ranges::for_each(rows, add_line);
  return text;
}

// A header may have had no room for a whole name. Rows are in the order of the channels, so where
// there is one for each, such a channel has the row at its own place.
std::vector<std::optional<std::size_t>> rows_of_channels(const BidsTable& table,
                                                         std::span<const Channel> channels) {
  std::multimap<std::string_view, std::size_t> unclaimed;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    unclaimed.emplace(table.cell(table.rows[row], "name"), row);
  }
  std::vector<std::optional<std::size_t>> found(channels.size());
  std::vector<bool> is_claimed(table.rows.size());
  std::vector<std::size_t> sampled;
  for (std::size_t index = 0; index < channels.size(); ++index) {
    if (channels[index].kind == ChannelKind::annotation) continue;
    sampled.push_back(index);
    const std::string_view name = trim(channels[index].name);
    const auto named = unclaimed.lower_bound(name);
    if (named == unclaimed.end() || named->first != name) continue;
    found[index] = named->second;
    is_claimed[named->second] = true;
    unclaimed.erase(named);
  }
  for (std::size_t row = 0; sampled.size() == table.rows.size() && row < sampled.size(); ++row) {
    if (!found[sampled[row]] && !is_claimed[row]) found[sampled[row]] = row;
  }
  return found;
}

}  // namespace firth::formats
