#include "formats/reading/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.hpp"
#include "formats/format.hpp"

namespace firth::formats {

double true_rate(std::string_view file, std::span<const TimedRun> runs, double stated,
                 std::vector<std::string>& warnings) {
  double steps = 0;
  double seconds = 0;
  double most_steps = 0;
  for (const TimedRun& run : runs) {
    const auto run_steps = static_cast<double>(run.frames - 1);
    steps += run_steps;
    seconds += run_steps * run.period;
    most_steps = std::max(most_steps, run_steps);
  }
  if (steps == 0) return stated;
  const double measured = steps / seconds;
  if (!std::isnormal(measured) || most_steps * std::abs((stated / measured) - 1) <= 0.5) {
    return stated;
  }
  if (!is_same_rate(measured, stated)) {
    warnings.push_back(fmt::format(
        "{}: the header states {:g} Hz, but the time stamps show {:g} Hz, which is used", file,
        stated, measured));
  }
  return measured;
}

Timeline::Timeline(std::vector<TimedRun> runs, double rate)
    : runs_(std::move(runs)), onsets_(runs_.size()), rate_(rate) {
  for (std::size_t i = 1; i < runs_.size(); ++i) {
    const TimedRun& before = runs_[i - 1];
    const double length = static_cast<double>(before.frames) / rate_;
    onsets_[i] = onsets_[i - 1] + std::max(length, runs_[i].start - before.start);
  }
}

double Timeline::onset_at(double time, std::size_t first, std::size_t end) const {
  // The last run that starts by then. The search is spelt out, since runs may be out of order.
  while (end - first > 1) {
    const std::size_t middle = first + ((end - first) / 2);
    (runs_[middle].start <= time ? first : end) = middle;
  }
  const TimedRun& run = runs_[first];
  const double within = std::min(std::max(time, run.start), run.end());
  return onsets_[first] + ((within - run.start) / run.period / rate_) + (time - within);
}

void Timeline::set_segments(RecordingInfo& info, std::size_t frames_per_record) const {
  // The segment that starts at `record`, as timed by the run that holds the record's first frame.
  const auto add_segment = [&](std::uint64_t record, std::size_t run) {
    if (record <= info.segments.back().first_record || record >= *info.records) return;
    const std::uint64_t frames = (record * frames_per_record) - runs_[run].first;
    info.segments.push_back({record, onsets_[run] + (static_cast<double>(frames) / rate_)});
  };
  std::size_t within_records = 0;
  for (std::size_t i = 1; i < runs_.size(); ++i) {
    const std::uint64_t first = runs_[i].first;
    if (first % frames_per_record != 0) {
      add_segment(first / frames_per_record, i - 1);
      ++within_records;
    }
    const std::uint64_t record = divide_up(first, frames_per_record);
    if (record * frames_per_record < first + runs_[i].frames) add_segment(record, i);
  }
  if (within_records == 0) return;
  info.warnings.push_back(fmt::format(
      "{}: {} of its breaks lie between the samples of a slow channel, so the {:g} s around each "
      "are filtered apart from both sides",
      info.files.front().string(), within_records, static_cast<double>(frames_per_record) / rate_));
}

}  // namespace firth::formats
