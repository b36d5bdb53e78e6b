#include "formats/csv/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/csv/clock.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// What one column has held so far.
struct ColumnTally {
  std::uint64_t numbers = 0;
  std::uint64_t texts = 0;
  std::uint64_t first_text_line = 0;
  std::string first_text;
};

class CsvSurvey {
 public:
  CsvSurvey(const os::File& file, const InputRequest& request) : file_(file), raw_(request.raw) {
    table_.info = {.format = "CSV", .files = {request.path}, .type = SampleType::float64};
    CsvLines lines(file);
    const std::vector<SampleLine> sample = read_sample(lines);
    const CsvDialect dialect = find_dialect(sample, raw_.channels, file.name());
    table_.layout = find_layout(sample, dialect, file.name(), table_.info.warnings);
    check_channel_count(file.name(), std::ssize(columns()));
    const auto frames = std::span(sample).subspan(table_.layout.first_row);
    clock_ = CsvClock::find(frames, table_.layout, table_.info);
    table_.marks = {frames.front().place};
    tallies_.resize(columns().size());
  }

  CsvTable run() && {
    CsvRows rows(file_, table_);
    while (const CsvCells* const cells = rows.next()) {
      if (is_prose(*cells)) {
        if (prose_line_ == 0) prose_line_ = rows.lines().place().number;
      } else {
        add_frame(rows, *cells);
      }
    }
    if (frames_ == 0) reject(file_.name(), "it has no rows of numbers");
    table_.info.records = frames_;
    if (table_.line_end.empty()) table_.line_end = "\n";
    table_.missing = missing_.value_or("NaN");
    warn_of_rows();
    const std::optional<double> rate = clock_ ? clock_->finish(raw_.rate, table_.info) : raw_.rate;
    name_channels(rate ? rate : raw_.rate);
    return std::move(table_);
  }

 private:
  [[nodiscard]] std::vector<CsvColumn>& columns() noexcept { return table_.layout.columns; }

  [[nodiscard]] std::optional<double> value_of(std::string_view cell) const {
    return cell_value(cell, table_.layout.dialect.decimal);
  }

  void warn(std::string_view text) {
    table_.info.warnings.push_back(fmt::format("{}: {}", file_.name(), text));
  }

  [[nodiscard]] std::string column_name(std::size_t index) {
    const std::string& name = columns()[index].name;
    return name.empty() ? fmt::format("column {}", index + 1) : fmt::format("column '{}'", name);
  }

  // Words and no number, such as "End of data".
  [[nodiscard]] bool is_prose(const CsvCells& cells) const {
    bool words = false;
    for (const std::string_view cell : cells) {
      const std::optional<double> value = value_of(cell);
      if (value ? !std::isnan(*value) : clock_ && clock_seconds(cell)) return false;
      words = words || !value;
    }
    return words;
  }

  void add_frame(const CsvRows& rows, const CsvCells& cells) {
    const LinePlace place = rows.lines().place();
    if (prose_line_ != 0) {
      reject(file_.name(), fmt::format("line {} has text where the rows around it have numbers; "
                                       "remove it, or save each table as a file of its own",
                                       prose_line_));
    }
    if (frames_ == 0) table_.line_end = rows.lines().line_end();
    if (frames_ > 0 && frames_ % CsvTable::frames_per_mark == 0) table_.marks.push_back(place);
    ++frames_;
    if (blank_line_ == 0) blank_line_ = rows.blank_line();
    if (short_line_ == 0 && rows.cells_found() < columns().size()) short_line_ = place.number;

    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i < tallies_.size()) {
        add_cell(i, cells[i], place.number);
      } else if (!cell_text(cells[i]).empty()) {
        reject(file_.name(), fmt::format("line {} has {} cells, and the table has {} columns",
                                         place.number, cells.size(), tallies_.size()));
      }
    }
  }

  void add_cell(std::size_t index, std::string_view cell, std::uint64_t line) {
    if (clock_ && index == clock_->column() && !clock_->add(cell)) {
      reject(file_.name(), fmt::format("line {} has {} in {}, which is not a time", line,
                                       excerpt(cell), column_name(index)));
    }
    if (columns()[index].role != ColumnRole::channel) return;
    ColumnTally& tally = tallies_[index];
    const std::optional<double> value = value_of(cell);
    if (!value) {
      if (tally.texts == 0) tally = {tally.numbers, 0, line, excerpt(cell)};
      ++tally.texts;
    } else if (!std::isnan(*value)) {
      ++tally.numbers;
    } else if (!missing_ && tally.numbers > 0) {
      missing_ = cell_text(cell);
    }
  }

  void warn_of_rows() {
    if (prose_line_ != 0) warn(fmt::format("the text from line {} on is left out", prose_line_));
    if (blank_line_ != 0 && !clock_) {
      warn(
          fmt::format("blank rows, such as line {}, are passed over; if they are missing "
                      "samples, write NaN in them",
                      blank_line_));
    }
    if (short_line_ != 0) {
      warn(fmt::format("rows such as line {} lack their last cells, which are taken as missing",
                       short_line_));
    }
  }

  // A little text among numbers is damage, unless the column is one of events.
  void settle_role(std::size_t index) {
    CsvColumn& column = columns()[index];
    const ColumnTally& tally = tallies_[index];
    if (tally.texts > 0 && tally.texts <= tally.numbers &&
        kind_from_label(column.name) == ChannelKind::signal) {
      reject(file_.name(),
             fmt::format("line {} has {} in {}, which is not a number; leave the cell "
                         "empty if the sample is missing",
                         tally.first_text_line, tally.first_text, column_name(index)));
    }
    if (tally.texts > 0) {
      warn(fmt::format("{} holds text, such as {}, and is not a channel", column_name(index),
                       tally.first_text));
    }
    const bool unused =
        tally.numbers == 0 && column.name.empty() &&
        (index == 0 || index + 1 == tallies_.size() || table_.layout.heading_rows > 0);
    if (tally.texts > 0 || unused) column.role = ColumnRole::other;
  }

  void name_channels(std::optional<double> rate) {
    std::vector<Channel>& channels = table_.info.channels;
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      settle_role(i);
      const CsvColumn& column = columns()[i];
      if (column.role != ColumnRole::channel) continue;
      table_.channel_columns.push_back(i);
      channels.push_back(
          {.name = column.name.empty() ? fmt::format("ch{}", channels.size()) : column.name,
           .unit = column.unit,
           .kind = kind_from_label(column.name),
           .rate = rate});
    }
    if (channels.empty()) reject(file_.name(), "it has no column of samples");
    if (channels.size() > frames_) {
      warn(fmt::format("it is read as {} frames of {} channels; each channel must be a column",
                       with_commas(frames_), with_commas(channels.size())));
    }
  }

  const os::File& file_;
  const RawOptions& raw_;
  CsvTable table_;
  std::optional<CsvClock> clock_;
  std::vector<ColumnTally> tallies_;
  std::optional<std::string> missing_;
  std::uint64_t frames_ = 0;

  // The first line of each kind, or 0.
  std::uint64_t prose_line_ = 0;
  std::uint64_t blank_line_ = 0;
  std::uint64_t short_line_ = 0;
};

}  // namespace

CsvTable survey_csv(const os::File& file, const InputRequest& request) {
  if (request.raw.layout == Layout::planar) {
    throw InvalidArgument(
        fmt::format("{}: a text table has a row for each frame; transpose it, or save it as .npy",
                    file.name()));
  }
  return CsvSurvey(file, request).run();
}

CsvRows::CsvRows(const os::File& file, const CsvTable& table) : table_(table), lines_(file) {
  lines_.seek(table.marks.front());
}

const CsvCells* CsvRows::next() {
  const std::size_t width = table_.layout.columns.size();
  blank_line_ = 0;
  while (const std::optional<std::string_view> line = lines_.next()) {
    split_cells(*line, table_.layout.dialect.separator, cells_);
    if (is_blank_row(cells_) || (width == 1 && trim(*line).empty())) {
      blank_line_ = lines_.place().number;
    } else if (!is_blank_or_comment(*line)) {
      cells_found_ = cells_.size();
      cells_.resize(std::max(width, cells_found_));
      ++next_frame_;
      return &cells_;
    }
  }
  return nullptr;
}

const CsvCells& CsvRows::at(std::uint64_t frame) {
  const std::uint64_t mark = frame / CsvTable::frames_per_mark;
  if (frame < next_frame_ || mark > next_frame_ / CsvTable::frames_per_mark) {
    lines_.seek(table_.marks[mark]);
    next_frame_ = mark * CsvTable::frames_per_mark;
  }
  while (next_frame_ <= frame) {
    if (next() == nullptr)
      reject(table_.info.files.front().string(), "it changed while being read");
  }
  return cells_;
}

}  // namespace firth::formats
