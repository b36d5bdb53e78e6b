#include "formats/open_ephys/times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// Before version 0.6, timestamps.npy has the sample numbers and the third file the seconds.
constexpr auto ephys_time_files = std::to_array<std::string_view>(
    {"sample_numbers.npy", "timestamps.npy", "synchronized_timestamps.npy"});

// Sums of such numbers cannot overflow, and no recording comes near them.
constexpr std::int64_t largest_sample_number = std::int64_t{1} << 60U;

// Reading this many numbers costs little more than reading one.
constexpr std::uint64_t numbers_per_read = 512;

struct NumberedFrame {
  std::uint64_t frame = 0;
  std::int64_t number = 0;
};

// Gaps are rare, so they are found by halving, without reading the whole file.
class GapSearch {
 public:
  GapSearch(const TimeArray& numbers, std::int64_t step, double rate)
      : numbers_(numbers), step_(step), rate_(rate) {}

  std::vector<Segment> run(std::uint64_t frames) {
    search({0, numbers_.at(0)}, {frames - 1, numbers_.at(frames - 1)});
    return std::move(segments_);
  }

 private:
  void search(NumberedFrame first, NumberedFrame last) {
    const std::uint64_t length = last.frame - first.frame;
    const std::int64_t distance = last.number - first.number;
    if (distance % step_ == 0 && std::cmp_equal(distance / step_, length)) return;
    if (length > numbers_per_read) {
      const std::uint64_t frame = std::midpoint(first.frame, last.frame);
      const NumberedFrame middle{frame, numbers_.at(frame)};
      search(first, middle);
      search(middle, last);
      return;
    }
    const std::vector<std::int64_t> values = numbers_.read(first.frame, length + 1);
    for (std::size_t i = 1; i < values.size(); ++i) {
      const std::int64_t jump = values[i] - values[i - 1];
      if (jump != step_ && jump != 0) add_break(first.frame + i, jump);
    }
  }

  // Where the numbers start again from a lower one, the time between is not known.
  void add_break(std::uint64_t frame, std::int64_t jump) {
    constexpr std::size_t most_segments = 100'000;
    if (segments_.size() == most_segments) {
      reject(numbers_.name(),
             fmt::format("the sample numbers jump over {} times; if they are damaged, move this "
                         "file away, and the frames are taken to follow each other",
                         with_commas(most_segments)));
    }
    missing_ += std::max(0.0, (static_cast<double>(jump) / static_cast<double>(step_)) - 1);
    segments_.push_back({frame, (static_cast<double>(frame) + missing_) / rate_});
  }

  const TimeArray& numbers_;
  std::int64_t step_;
  double rate_;
  double missing_ = 0;  // Frames.
  std::vector<Segment> segments_ = {{}};
};

}  // namespace

bool holds_times(const os::Path& path) {
  return std::ranges::count(ephys_time_files, lower_case(path.filename().string())) > 0;
}

TimeArray::TimeArray(const os::Path& path)
    : file_(open_regular(path)),
      header_(read_npy_dictionary(file_)),
      size_((file_.status().size - header_.data_offset) / sizeof(std::int64_t)) {
  if (header_.shape.size() != 1 || (header_.descr != "<i8" && header_.descr != "<f8")) {
    reject(name(), "should be one row of int64 sample numbers or float64 seconds");
  }
}

std::vector<std::int64_t> TimeArray::read(std::uint64_t first, std::size_t count) const {
  std::vector<std::int64_t> values(count);
  file_.read_at(header_.data_offset + (first * sizeof(std::int64_t)),
                std::as_writable_bytes(std::span(values)));
  if (!counts_samples()) return values;
  for (std::int64_t& value : values) {
    value = std::clamp(value, -largest_sample_number, largest_sample_number);
  }
  return values;
}

std::optional<TimeArray> find_times(const os::Path& folder, TimeUnit unit) {
  for (const std::string_view name : ephys_time_files) {
    const std::optional<os::Path> path = find_file(folder, name);
    if (!path || os::status_of(*path).size == 0) continue;
    TimeArray times(*path);
    if (times.size() > 0 && times.counts_samples() == (unit == TimeUnit::samples)) return times;
  }
  return std::nullopt;
}

std::optional<std::int64_t> usual_step(const TimeArray& numbers) {
  std::vector<std::int64_t> steps = numbers.read(0, std::min(numbers.size(), numbers_per_read));
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  steps.erase(steps.begin());
  if (steps.empty()) return 1;
  std::ranges::sort(steps);
  const std::int64_t median = steps[(steps.size() - 1) / 2];
  if (median <= 0 || 2 * std::ranges::count(steps, median) < std::ssize(steps)) return std::nullopt;
  return median;
}

std::vector<Segment> numbered_segments(const TimeArray& numbers, std::int64_t step,
                                       std::uint64_t frames, double rate) {
  return GapSearch(numbers, step, rate).run(std::min(frames, numbers.size()));
}

}  // namespace firth::formats
