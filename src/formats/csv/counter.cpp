#include "formats/csv/counter.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "formats/csv/clock.hpp"

namespace firth::formats {
namespace {

// The most common step that is up (1) or down (-1), or 0 if there is none.
double most_common_step(std::span<const double> steps, int direction) {
  std::map<double, std::size_t> counts;
  for (const double step : steps) {
    if (step * direction > 0) ++counts[step];
  }
  const auto most = std::ranges::max_element(counts, {}, [](auto each) { return each.second; });
  return counts.empty() ? 0 : most->first;
}

// Any other fall is more likely the start of another trial.
bool is_usual_wrap(double wrap) {
  int exponent = 0;
  return wrap <= 256 || std::frexp(wrap, &exponent) == 0.5;
}

}  // namespace

double wrap_of(std::span<const double> steps) {
  const double fall = most_common_step(steps, -1);
  const double wrap = most_common_step(steps, 1) - fall;
  return fall < 0 && is_usual_wrap(wrap) ? wrap : 0;
}

FrameCounter::FrameCounter(std::span<const double> first_steps)
    : step_(std::max(most_common_step(first_steps, 1), 1.0)), wrap_(wrap_of(first_steps)) {}

void FrameCounter::add(double value, std::uint64_t frame, std::uint64_t line) {
  if (!std::isfinite(value)) return;
  const std::optional<double> last = std::exchange(last_, value);
  const auto frames = static_cast<double>(frame - std::exchange(last_frame_, frame));
  if (!last) return;
  if (value != *last) ++(value > *last ? rises_ : falls_);
  double excess = value - *last - (frames * step_);
  if (excess == 0) return;
  if (wrap_ == 0 && value < *last && value <= step_ && -excess > 256 && is_usual_wrap(-excess)) {
    wrap_ = -excess;
  }
  if (wrap_ > 0) excess -= wrap_ * std::floor(excess / wrap_);
  if (excess == 0) return;

  ++irregular_;
  // Numbers that repeat, or that go on too little, show no lost row.
  const bool lost_or_restarted = excess >= step_ || value < *last;
  if (value != *last && lost_or_restarted && jumps_.size() <= most_table_segments) {
    jumps_.push_back({frame, line, std::max(excess / step_, 0.0)});
  }
}

bool FrameCounter::counts_frames() const noexcept {
  return rises_ > 0 && irregular_ <= 1 + (last_frame_ / 25);
}

bool FrameCounter::counts() const noexcept {
  return counts_frames() || 8 * falls_ <= rises_;
}

}  // namespace firth::formats
