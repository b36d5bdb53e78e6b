#include "formats/xdf/clock.hpp"

#include <algorithm>
#include <cmath>

namespace firth::formats {

bool ends_in_jump(std::span<const ClockOffset> offsets) noexcept {
  if (offsets.size() < 3) return false;
  const ClockOffset& last = offsets.back();
  const ClockOffset& before = offsets[offsets.size() - 2];
  const double interval =
      (before.time - offsets.front().time) / static_cast<double>(offsets.size() - 2);
  return std::abs(last.time - before.time) > 10 * std::abs(interval) ||
         std::abs(last.offset - before.offset) > 1;
}

XdfClock::XdfClock(std::span<const ClockOffset> offsets) {
  if (offsets.empty()) return;
  std::vector<double> intervals;
  for (std::size_t i = 1; i < offsets.size(); ++i)
    intervals.push_back(offsets[i].time - offsets[i - 1].time);
  std::vector<double> sorted = intervals;
  std::ranges::sort(sorted);

  // A reset turns the clock back, or moves both it and its offset by seconds.
  std::size_t first = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const double interval = intervals[i - 1];
    const bool jumps = std::abs(interval - sorted[(sorted.size() - 1) / 2]) > 5 &&
                       std::abs(offsets[i].offset - offsets[i - 1].offset) > 1;
    if (interval >= 0 && !jumps) continue;
    lines_.push_back(fit(offsets.subspan(first, i - first)));
    first = i;
  }
  lines_.push_back(fit(offsets.subspan(first)));
}

// Least squares, repeated with less weight for the measurements that lie far from the line.
XdfClock::Line XdfClock::fit(std::span<const ClockOffset> offsets) {
  constexpr double outlier_seconds = 1e-4;
  constexpr int most_rounds = 100;
  Line line{offsets.front().time, offsets.back().time};
  const double base = offsets.front().offset;
  for (int round = 0; round < most_rounds; ++round) {
    double total = 0;
    double mean_x = 0;
    double mean_y = 0;
    double xx = 0;
    double xy = 0;
    for (const ClockOffset& each : offsets) {
      const double x = each.time - line.first_time;
      const double y = each.offset - base;
      const double error = std::abs(y - line.offset - (line.slope * x));
      const double weight = round == 0 ? 1 : outlier_seconds / std::max(error, outlier_seconds);
      const double dx = x - mean_x;
      total += weight;
      mean_x += dx * weight / total;
      mean_y += (y - mean_y) * weight / total;
      xx += weight * dx * (x - mean_x);
      xy += weight * dx * (y - mean_y);
    }
    const Line before = line;
    line.slope = xx > 0 ? std::clamp(xy / xx, -0.5, 0.5) : 0;  // No clock drifts by more.
    line.offset = mean_y - (line.slope * mean_x);
    const double change =
        std::abs(line.offset - before.offset) +
        (std::abs(line.slope - before.slope) * (line.last_time - line.first_time));
    if (round > 0 && change < 1e-10) break;
  }
  line.offset += base;
  return line;
}

double XdfClock::synchronized(double stamp) {
  if (lines_.empty()) return stamp;
  const auto distance = [&](const Line& line) {
    return std::max({line.first_time - stamp, stamp - line.last_time, 0.0});
  };
  bool went_back = stamp < last_stamp_.value_or(stamp) - 1;
  last_stamp_ = stamp;
  for (; current_ + 1 < lines_.size(); ++current_, went_back = false) {
    const Line& next = lines_[current_ + 1];
    // Where the clock was turned back, both lines may cover the same times.
    const bool turned_back = next.first_time < lines_[current_].last_time;
    constexpr double unmeasured_seconds = 60;  // Offsets are measured every 5 s.
    const bool passed = turned_back
                            ? went_back || (distance(lines_[current_]) > unmeasured_seconds &&
                                            distance(next) < distance(lines_[current_]))
                            : distance(next) < distance(lines_[current_]);
    if (!passed) break;
  }
  const Line& line = lines_[current_];
  return stamp + line.offset + (line.slope * (stamp - line.first_time));
}

}  // namespace firth::formats
