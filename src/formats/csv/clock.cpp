#include "formats/csv/clock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/format.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr double day_seconds = 24 * 3600;

using CellsByColumn = std::vector<CsvCells>;

CellsByColumn sample_columns(std::span<const SampleLine> frames, const CsvLayout& layout) {
  CellsByColumn columns(layout.columns.size());
  CsvCells cells;
  for (const SampleLine& line : frames) {
    if (is_blank_or_comment(line.text)) continue;
    split_cells(line.text, layout.dialect.separator, cells);
    for (std::size_t i = 0; i < std::min(cells.size(), columns.size()); ++i) {
      if (!cell_text(cells[i]).empty()) columns[i].push_back(cells[i]);
    }
  }
  return columns;
}

// From each cell that `read` takes to the next, sorted.
template <class Read>
std::vector<double> sorted_steps(const CsvCells& cells, Read read) {
  std::vector<double> steps;
  double last = std::nan("");
  for (const std::string_view cell : cells) {
    const double value = read(cell).value_or(std::nan(""));
    if (std::isfinite(value - last)) steps.push_back(value - last);
    if (std::isfinite(value)) last = value;
  }
  std::sort(steps.begin(), steps.end());
  return steps;
}

// "Time_ms" and "TimeMs" as "time" and "ms". Digits stay, so that the electrode T3 is not "t".
std::vector<std::string> name_words(std::string_view name) {
  const auto is_small = [&](std::size_t i) { return name[i] >= 'a' && name[i] <= 'z'; };
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool capital = name[i] >= 'A' && name[i] <= 'Z';
    if (capital && i > 1 && i + 1 < name.size() && is_small(i - 1) && is_small(i + 1)) text += ' ';
    text += name[i];
  }
  text = lower_case(text);
  std::replace_if(
      text.begin(), text.end(),
      [](char letter) { return std::string_view("_-./:()[]'").find(letter) != std::string::npos; },
      ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

bool has_word(const std::vector<std::string>& words, std::initializer_list<std::string_view> list) {
  return std::find_first_of(words.begin(), words.end(), list.begin(), list.end()) != words.end();
}

std::optional<double> time_unit(const CsvColumn& column) {
  if (!column.unit.empty()) return seconds_in(column.unit);
  const std::vector<std::string> words = name_words(column.name);
  return words.empty() ? std::nullopt : seconds_in(words.back());
}

// The name alone is not enough: "T" may be a temperature, and "reaction time" is a measurement.
bool is_time(const CsvColumn& column, const std::vector<double>& steps) {
  const std::vector<std::string> words = name_words(column.name);
  if (const std::string name = join(words, ' ');
      name == "time" || name == "timestamp" || name == "time stamp") {
    return true;
  }
  const bool named =
      time_unit(column) || has_word(words, {"elapsed", "t", "temps", "tiempo", "time", "times",
                                            "timestamp", "timestamps", "zeit"});
  return named && (steps.empty() || (steps[steps.size() / 10] >= 0 && steps.back() > 0));
}

bool is_row_number(const CsvColumn& column, const std::vector<double>& steps, bool has_names) {
  const bool named = has_word(
      name_words(column.name),
      {"#", "counter", "frame", "id", "idx", "index", "n", "row", "sample", "samples", "unnamed"});
  return (named || (has_names && column.name.empty())) && !steps.empty() &&
         steps[steps.size() / 10] == steps[steps.size() * 9 / 10] && steps[steps.size() / 2] >= 1;
}

// Rounding may make a step half or twice as long as another.
bool rises_evenly(const std::vector<double>& steps) {
  return steps.size() >= 2 && steps.front() > 0 &&
         steps[steps.size() * 9 / 10] <= 2.001 * steps.front();
}

bool has_times_of_day(const CsvCells& cells) {
  const auto times = std::count_if(cells.begin(), cells.end(), [](std::string_view cell) {
    return clock_seconds(cell).has_value();
  });
  return 2 * times > std::ssize(cells);
}

// Without a name, only small and even steps can be told from a signal. Under a name that firth does
// not know, nothing is guessed.
ColumnRole role_of_first(const CsvColumn& column, const std::vector<double>& steps,
                         RecordingInfo& info) {
  constexpr double longest_step = 0.1;
  constexpr std::size_t fewest_steps = 7;
  if (!rises_evenly(steps)) return ColumnRole::channel;
  const bool time = column.name.empty() && steps[steps.size() / 2] < longest_step;
  if (time || steps.size() >= fewest_steps) {
    info.warnings.push_back(
        fmt::format("{}: the first column{} rises evenly; {}", info.files.front().string(),
                    column.name.empty() ? " has no name and" : fmt::format(", '{}',", column.name),
                    time ? "it is taken as the time"
                         : "it is taken as a signal, unless you name it 'time' or give --skip 0"));
  }
  return time ? ColumnRole::time : ColumnRole::channel;
}

// The place value of the last digit of the longest fraction.
double resolution_of(const CsvCells& cells) {
  std::size_t digits = 0;
  for (const std::string_view cell : cells) {
    if (cell.find_first_of("eE") != std::string_view::npos) return 0;
    const std::size_t mark = cell.find_last_of(".,");
    if (mark == std::string_view::npos) continue;
    const std::size_t end = std::min(cell.find_first_not_of("0123456789", mark + 1), cell.size());
    digits = std::max(digits, end - mark - 1);
  }
  return std::pow(10.0, -static_cast<double>(digits));
}

}  // namespace

std::optional<CsvClock> CsvClock::find(std::span<const SampleLine> frames, CsvLayout& layout,
                                       RecordingInfo& info) {
  const CellsByColumn cells = sample_columns(frames, layout);
  const bool has_names = std::any_of(layout.columns.begin(), layout.columns.end(),
                                     [](const CsvColumn& column) { return !column.name.empty(); });
  std::optional<CsvClock> clock;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    CsvColumn& column = layout.columns[i];
    const std::vector<double> steps = sorted_steps(
        cells[i], [&](std::string_view cell) { return cell_value(cell, layout.dialect.decimal); });
    const bool numbers = std::any_of(cells[i].begin(), cells[i].end(), [&](std::string_view cell) {
      return cell_value(cell, layout.dialect.decimal).has_value();
    });
    if (has_times_of_day(cells[i]) || (numbers && is_time(column, steps))) {
      column.role = ColumnRole::time;
    } else if (cells.size() > 1 && is_row_number(column, steps, has_names)) {
      column.role = ColumnRole::other;
    } else if (i == 0 && cells.size() > 1) {
      column.role = role_of_first(column, steps, info);
    }
    if (column.role == ColumnRole::time && !clock) clock = CsvClock(i, layout, frames);
  }
  return clock;
}

CsvClock::CsvClock(std::size_t column, const CsvLayout& layout, std::span<const SampleLine> frames)
    : column_(column),
      name_(layout.columns[column].name.empty()
                ? "the time column"
                : fmt::format("the column '{}'", layout.columns[column].name)),
      decimal_(layout.dialect.decimal) {
  const CsvCells cells = sample_columns(frames, layout)[column];
  time_of_day_ = has_times_of_day(cells);
  unit_ = time_of_day_ ? 1 : time_unit(layout.columns[column]);

  // A gap is well beyond both the jitter of the times and their rounding.
  std::vector<double> steps =
      sorted_steps(cells, [this](std::string_view cell) { return time_in(cell); });
  std::erase_if(steps, [](double step) { return step < 0; });
  const double usual = steps.empty() ? 0 : steps[(steps.size() - 1) * 9 / 10];
  gap_ = (1.5 * usual) + resolution_of(cells);
}

std::optional<double> CsvClock::time_in(std::string_view cell) const {
  const std::optional<double> value = cell_value(cell, decimal_);
  if (value && std::isinf(*value)) return std::nullopt;
  if (!time_of_day_ || (value && std::isnan(*value))) return value;
  return clock_seconds(cell);
}

bool CsvClock::add(std::string_view cell) {
  const std::uint64_t frame = frames_++;
  const std::optional<double> time = time_in(cell);
  if (!time || std::isnan(*time)) return time.has_value();
  if (last_time_) {
    double passed = *time - *last_time_;
    if (time_of_day_ && passed < -day_seconds / 2) passed += day_seconds;
    elapsed_ += passed;
    const double step = passed / static_cast<double>(frame - last_frame_);

    // Times that repeat are too coarse to show a gap.
    if (step < -gap_ / 2 || (step > gap_ && last_step_ != 0)) {
      if (segments_.size() <= most_segments) segments_.push_back({frame, elapsed_});
    } else {
      span_ += passed;
      steps_ += frame - last_frame_;
      shortest_ = std::min(shortest_, step);
      longest_ = std::max(longest_, step);
    }
    last_step_ = step;
  }
  last_time_ = time;
  last_frame_ = frame;
  return true;
}

// The number with the fewest digits that the rounding of the times allows: 256 and not 256.003.
double CsvClock::rounded_rate(double unit) const {
  constexpr double most_doubt = 5e-3;
  constexpr int most_digits = 12;
  const double rate = static_cast<double>(steps_) / span_ / unit;
  // A large time, as one of day or since 1970, has also been rounded to a double.
  const double error = (longest_ - shortest_) + (std::abs(last_time_.value_or(0)) * 0x1p-52);
  const double doubt = std::min(error * static_cast<double>(segments_.size()) / span_, most_doubt);
  for (int digits = 1;; ++digits) {
    const double rounded = to_number(fmt::format("{:.{}g}", rate, digits)).value_or(rate);
    if (std::abs((rounded / rate) - 1) <= doubt || digits == most_digits) return rounded;
  }
}

double CsvClock::choose_unit(std::optional<double> given, RecordingInfo& info) const {
  constexpr double slowest_usual_rate = 10;
  if (unit_) return *unit_;
  const double rate = rounded_rate(1);
  if (given) {
    // The last is for "times" that count frames.
    for (const double unit : {1.0, 1e-3, 1e-6, 1e-9, 1 / *given}) {
      if (is_same_rate(rate / unit, *given)) return unit;
    }
  } else if (rate < slowest_usual_rate) {
    info.warnings.push_back(
        fmt::format("{}: {} has no unit and is taken as seconds, so the rate is {:g} Hz; if that "
                    "is wrong, give --rate",
                    info.files.front().string(), name_, rate));
  }
  return 1;
}

std::optional<double> CsvClock::finish(std::optional<double> given, RecordingInfo& info) const {
  constexpr std::size_t shortest_usual_segment = 4;
  const std::string file = info.files.front().string();
  if (steps_ == 0 && segments_.size() == 1) return std::nullopt;
  const bool ragged = segments_.size() >
                      std::clamp<std::uint64_t>(frames_ / shortest_usual_segment, 2, most_segments);
  if (span_ == 0 && !ragged) return std::nullopt;
  if (ragged || !(span_ > 0) || !std::isnormal(rounded_rate(unit_.value_or(1)))) {
    reject(file, fmt::format("{} does not rise in even steps, and a filter needs evenly spaced "
                             "samples; sort or resample the rows, or remove the column",
                             name_));
  }

  const double unit = choose_unit(given, info);
  double rate = rounded_rate(unit);
  if (!unit_ && given && is_same_rate(rate, *given)) rate = *given;
  if ((longest_ - shortest_) * unit * rate > 0.5) {
    info.warnings.push_back(
        fmt::format("{}: {} has steps from {:.3g} to {:.3g} s; the rows are taken as evenly "
                    "spaced, at {:g} Hz",
                    file, name_, shortest_ * unit, longest_ * unit, rate));
  }
  info.segments = segments_;
  for (Segment& segment : info.segments) segment.onset *= unit;
  return rate;
}

}  // namespace firth::formats
