#include "formats/csv/columns.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/csv/counter.hpp"
#include "formats/csv/title.hpp"

namespace firth::formats {
namespace {

// What the first frames have in one column.
class ColumnSample {
 public:
  void add(std::string_view cell, DecimalMark decimal) {
    const std::optional<double> value = cell_value(cell, decimal);
    if (!value) {
      ++(time_of_day(cell) ? times_ : texts_);
    } else if (std::isfinite(*value)) {
      if (!numbers_.empty()) steps_.push_back(*value - numbers_.back());
      numbers_.push_back(*value);
      whole_ = whole_ && *value == std::floor(*value);
    }
  }

  void finish() {
    sorted_steps_ = steps_;
    std::ranges::sort(sorted_steps_);
  }

  [[nodiscard]] const std::vector<double>& steps() const noexcept { return steps_; }
  [[nodiscard]] bool is_whole() const noexcept { return whole_; }
  [[nodiscard]] bool has_numbers() const noexcept { return numbers_.size() > texts_; }
  [[nodiscard]] bool has_text() const noexcept { return texts_ > numbers_.size(); }
  [[nodiscard]] bool has_times_of_day() const noexcept { return times_ > texts_ + numbers_.size(); }

  // The step that `tenths` of all steps are below.
  [[nodiscard]] double step(std::size_t tenths) const {
    return sorted_steps_[(sorted_steps_.size() - 1) * tenths / 10];
  }

  // Apart from restarts, and from the small steps back of times that jitter.
  [[nodiscard]] bool rises() const { return steps_.empty() || (step(2) >= 0 && step(10) > 0); }

  // Rounding may make a step half or twice as long as another.
  [[nodiscard]] bool rises_evenly() const {
    return steps_.size() >= 2 && step(1) > 0 && step(9) <= 2.001 * step(1);
  }

  // A counter repeats itself, steps or wraps, and does little else.
  [[nodiscard]] bool counts() const {
    if (!whole_ || steps_.empty()) return false;
    std::vector<std::ptrdiff_t> runs = {0, 0};
    for (auto first = sorted_steps_.begin(); first != sorted_steps_.end();) {
      const auto last = std::upper_bound(first, sorted_steps_.end(), *first);
      runs.push_back(last - first);
      first = last;
    }
    std::ranges::sort(runs, std::greater());
    return 10 * (runs[0] + runs[1]) >= 9 * std::ssize(steps_) - 10;
  }

  // It often falls and often rises, as no counter or clock does.
  [[nodiscard]] bool wavers() const {
    return !steps_.empty() && step(3) < 0 && step(7) > 0 && !counts();
  }

  // The length of its unit in seconds, if it holds Unix times of this century.
  [[nodiscard]] std::optional<double> unix_time_unit() const {
    if (numbers_.size() < 2 || step(2) < 0) return std::nullopt;
    for (const double unit : {1.0, 1e-3, 1e-6, 1e-9}) {
      const auto is_recent = [&](double time) { return time * unit > 1e9 && time * unit < 4e9; };
      if (is_recent(numbers_[1]) && is_recent(numbers_.back()) && step(5) * unit <= 60) return unit;
    }
    return std::nullopt;
  }

 private:
  std::vector<double> numbers_;
  std::vector<double> steps_;
  std::vector<double> sorted_steps_;
  std::size_t times_ = 0;
  std::size_t texts_ = 0;
  bool whole_ = true;
};

// A name in lower case, taken apart.
class NameWords {
 public:
  // "Time_ms" and "TimeMs" are "time" and "ms". Digits stay, so that the electrode T3 is not "t".
  explicit NameWords(std::string_view name) {
    const auto is_small = [&](std::size_t i) { return name[i] >= 'a' && name[i] <= 'z'; };
    std::string text;
    for (std::size_t i = 0; i < name.size(); ++i) {
      const bool capital = name[i] >= 'A' && name[i] <= 'Z';
      if (capital && i > 1 && i + 1 < name.size() && is_small(i - 1) && is_small(i + 1))
        text += ' ';
      text += std::string_view("_-./:()[]'").find(name[i]) == std::string::npos ? name[i] : ' ';
    }
    text = lower_case(text);
    for (const std::string_view word : split(text, ' ')) {
      if (!word.empty()) words_.emplace_back(word);
      joined_ += word;
    }
  }

  [[nodiscard]] std::string_view joined() const noexcept { return joined_; }
  [[nodiscard]] std::string_view last() const { return words_.empty() ? joined() : words_.back(); }

  [[nodiscard]] bool has(std::initializer_list<std::string_view> list) const {
    return std::ranges::find_first_of(words_, list) != words_.end();
  }

 private:
  std::vector<std::string> words_;
  std::string joined_;
};

std::optional<double> unit_of_time(const CsvColumn& column, const NameWords& words) {
  if (!column.unit.empty()) return seconds_in(column.unit);
  const std::optional<double> whole_name = seconds_in(words.joined());
  return whole_name ? whole_name : seconds_in(words.last());
}

// The name alone is not enough: "T" may be a temperature, and "reaction time" is a measurement.
bool is_named_time(const CsvColumn& column, const NameWords& words, const ColumnSample& sample) {
  const std::string_view name = words.joined();
  if (name == "time" || name == "timestamp" || name == "timestamps") return true;
  const bool named =
      unit_of_time(column, words) || words.has({"elapsed", "t", "temps", "tiempo", "time", "times",
                                                "timestamp", "timestamps", "ts", "zeit"});
  return named && sample.rises();
}

bool is_named_counter(const CsvColumn& column, const NameWords& words, const CsvLayout& layout) {
  if (column.name.empty()) return &column == layout.columns.data() && layout.has_names();
  return !names_markers(column.name) &&
         words.has({"#", "counter", "frame", "id", "idx", "index", "n", "nseq", "package", "packet",
                    "row", "sample", "samples", "seq", "sequence", "subframe", "unnamed"});
}

bool take_as_time(CsvColumn& column, const NameWords& words, const ColumnSample& sample) {
  const std::optional<double> unix_unit = sample.unix_time_unit();
  column.time_of_day = sample.has_times_of_day();
  column.wall_clock = column.time_of_day || (sample.has_numbers() && unix_unit);
  if (!column.wall_clock && !(sample.has_numbers() && is_named_time(column, words, sample))) {
    return false;
  }
  column.role = ColumnRole::time;
  column.seconds = column.time_of_day ? 1 : unit_of_time(column, words);
  if (!column.seconds) column.seconds = unix_unit;
  return true;
}

// A first column whose name says nothing.
void guess_first_column(CsvColumn& column, const ColumnSample& sample) {
  constexpr std::size_t fewest_steps = 7;
  constexpr double longest_usual_period = 0.1;
  const bool unnamed_time =
      column.name.empty() && sample.rises_evenly() && sample.step(5) < longest_usual_period;
  if (unnamed_time) {
    column.role = ColumnRole::time;
    return;
  }
  if (sample.steps().size() < fewest_steps || !column.unit.empty() ||
      type_from_label(column.name, "") != ChannelType::misc) {
    return;
  }
  if (!sample.is_whole()) {
    column.provisional = sample.rises_evenly();
    if (column.provisional) column.role = ColumnRole::time;
    return;
  }
  // A short sawtooth may be a test signal.
  const double wrap = wrap_of(sample.steps());
  const bool usual_wrap = wrap == 0 || wrap == 16 || wrap == 32 || wrap >= 64;
  column.provisional =
      usual_wrap && sample.step(9) > 0 && (sample.counts() || sample.rises_evenly());
  if (column.provisional) column.role = ColumnRole::counter;
}

void find_role(CsvColumn& column, const ColumnSample& sample, const CsvLayout& layout) {
  const NameWords words(column.name);
  if (take_as_time(column, words, sample)) return;
  const bool alone = layout.numeric.size() == 1 && layout.columns.size() == 1;
  if (sample.has_text()) {
    column.role = ColumnRole::text;
  } else if (!alone && words.joined() == "segment" && sample.is_whole()) {
    column.role = ColumnRole::segment;
  } else if (!alone && sample.counts() && is_named_counter(column, words, layout)) {
    column.role = ColumnRole::counter;
  } else if (names_counter(column.name) && sample.wavers()) {
    column.role = ColumnRole::signal;  // Such as "sample", or "real-time ECG".
  } else if (kind_from_label(column.name) == ChannelKind::trigger || words.joined() == "notused") {
    if (!alone || !sample.has_numbers() || sample.is_whole()) column.role = ColumnRole::trigger;
  } else if (&column == layout.columns.data() && layout.numeric.size() > 1) {
    guess_first_column(column, sample);
  }
}

// The number that every cell of a line has, or NaN.
double common_value(const SampleLine& line, const CsvDialect& dialect) {
  const CsvCells cells = cells_of(line.text, dialect);
  const bool same = std::ranges::all_of(
      cells, [&](std::string_view cell) { return cell_text(cell) == cell_text(cells.front()); });
  return (same ? cell_value(cells.front(), dialect.decimal) : std::nullopt).value_or(std::nan(""));
}

// In place of a title, wearables give each column its Unix time of start and then its rate.
bool starts_with_time_and_rate(std::span<const SampleLine> frames, const CsvDialect& dialect) {
  constexpr double largest = 1e6;
  if (frames.size() < 3) return false;
  const double start = common_value(frames[0], dialect);
  const double rate = common_value(frames[1], dialect);
  const std::optional<double> first =
      cell_value(cells_of(frames[2].text, dialect).front(), dialect.decimal);
  return start > 1e9 && start < 4e9 && rate > 0 && rate < largest && first &&
         std::abs(*first) < largest;
}

}  // namespace

void find_roles(std::span<const SampleLine> frames, CsvLayout& layout) {
  std::vector<ColumnSample> samples(layout.columns.size());
  CsvCells cells;
  for (const SampleLine& line : frames) {
    split_cells(line.text, layout.dialect, cells);
    if (is_comment(line.text) || is_title_key(cells.front())) continue;
    for (std::size_t i = 0; i < std::min(cells.size(), samples.size()); ++i) {
      samples[i].add(cells[i], layout.dialect.decimal);
    }
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i].finish();
    find_role(layout.columns[i], samples[i], layout);
    // Text in a column that later has numbers is damage, which the survey reports.
    ColumnRole& role = layout.columns[i].role;
    if (role == ColumnRole::text && std::ranges::binary_search(layout.numeric, i)) {
      role = ColumnRole::signal;
    }
  }
}

void skip_filler_rows(std::span<const SampleLine> frames, CsvLayout& layout) {
  if (frames.size() < 2) return;
  if (layout.title.empty() && starts_with_time_and_rate(frames, layout.dialect)) {
    layout.title = {{frames[0].text, frames[0].place.number, TitleKind::cells},
                    {frames[1].text, frames[1].place.number, TitleKind::rates}};
    return;
  }
  const CsvCells cells = cells_of(frames.front().text, layout.dialect);
  bool zeros = true;
  bool counts = true;
  bool filled = false;
  for (const std::string_view cell : cells) {
    if (cell_text(cell).empty()) continue;
    const double value = cell_value(cell, layout.dialect.decimal).value_or(-1);
    filled = true;
    zeros = zeros && value == 0;
    counts = counts && std::ranges::all_of(cell_text(cell), is_digit) &&
             value + 1 >= static_cast<double>(frames.size());
  }
  const bool wall_clock = std::ranges::any_of(layout.columns, &CsvColumn::wall_clock);
  const bool no_time = layout.columns[0].role == ColumnRole::time && cell_text(cells[0]).empty();
  const auto add = [&](TitleKind kind) {
    layout.title.push_back({frames.front().text, frames.front().place.number, kind});
  };
  if (filled && zeros && (wall_clock || cells.size() > layout.columns.size())) {
    add(TitleKind::cells);
  } else if (filled && counts && no_time) {
    add(TitleKind::quantities);
  }
}

std::vector<double> steps_in(std::span<const SampleLine> frames, const CsvDialect& dialect,
                             std::size_t column) {
  ColumnSample sample;
  for (const SampleLine& line : frames) {
    const CsvCells cells = cells_of(line.text, dialect);
    if (column < cells.size() && !is_comment(line.text)) sample.add(cells[column], dialect.decimal);
  }
  return sample.steps();
}

bool names_markers(std::string_view name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(
      std::initializer_list<const char*>{"annotation", "event", "marker"},
      [&](const char* word) { return lower.find(word) != std::string::npos; });
}

}  // namespace firth::formats
