#include "schedule/dispatcher.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace firth::schedule {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

// The part of its fair share that a worker is given at once: less while its pace is only a guess.
constexpr double part_of_share = 0.1;
constexpr double first_part_of_share = 0.03;

// A range stops shrinking at this many times its overhead.
constexpr double least_overheads = 16;

}  // namespace

void Dispatcher::start(UnitRange units, std::span<const Pace> paces) {
  workers_.clear();
  for (const Pace& pace : paces) workers_.push_back({.pace = pace});
  waiting_.clear();
  waiting_.reserve(paces.size() + 1);
  if (units.count > 0) waiting_.push_back(units);
}

std::size_t Dispatcher::left() const noexcept {
  std::size_t units = 0;
  for (const UnitRange& range : waiting_) units += range.count;
  return units;
}

// When a worker could be under way on another range. One that is late may be as late again.
double Dispatcher::next_start(const Worker& worker, double now) noexcept {
  if (worker.held.count == 0) return now + worker.pace.overhead;
  const double due = worker.since + worker.pace.overhead +
                     (static_cast<double>(worker.held.count) * worker.pace.per_unit);
  return now + std::abs(due - now) + worker.pace.overhead;
}

// When the units left would be done, were they divided perfectly. Each round leaves out the workers
// that could not even start by the last round's answer.
double Dispatcher::common_finish(double now, const Worker* without) const noexcept {
  double finish = never;
  double first_unit = never;
  for (std::size_t round = 0; round < workers_.size(); ++round) {
    auto units = static_cast<double>(left());
    double rate = 0;
    for (const Worker& worker : workers_) {
      const double start = next_start(worker, now);
      if (&worker == without || worker.state != State::present || start > finish) continue;
      rate += 1 / worker.pace.per_unit;
      units += (start - now) / worker.pace.per_unit;
      first_unit = std::min(first_unit, start + worker.pace.per_unit);
    }
    if (rate == 0) break;
    finish = now + (units / rate);
  }
  return std::max(finish, first_unit);
}

std::size_t Dispatcher::count_for(const Worker& worker, double now) const noexcept {
  const double others = common_finish(now, &worker);
  if (others == never) return left();
  const double start = next_start(worker, now);
  if (start + worker.pace.per_unit > others) return 0;

  const double share = common_finish(now, nullptr) - start;
  const double part = share * (worker.done == 0 ? first_part_of_share : part_of_share);
  const double seconds = std::min(share, std::max(part, least_overheads * worker.pace.overhead));
  return static_cast<std::size_t>(std::max(1.0, std::round(seconds / worker.pace.per_unit)));
}

std::optional<UnitRange> Dispatcher::take(std::size_t worker, double now) {
  Worker& taker = workers_[worker];
  if (taker.state != State::present) return std::nullopt;
  const std::size_t count = waiting_.empty() ? 0 : count_for(taker, now);
  if (count == 0) {
    taker.state = State::gone;
    return std::nullopt;
  }
  UnitRange& source = waiting_.back();
  taker.held = {source.first, std::min({count, source.count, taker.pace.most_units})};
  taker.since = now;
  source = {source.first + taker.held.count, source.count - taker.held.count};
  if (source.count == 0) waiting_.pop_back();
  return taker.held;
}

void Dispatcher::finish(std::size_t worker, double now) {
  Worker& done = workers_[worker];
  const std::size_t count = std::exchange(done.held, {}).count;
  const double seconds = now - done.since;

  // The overhead is a guess too, so it never explains more than half. A first measurement replaces
  // the guess, and later ones meet the estimate half way.
  const double measured =
      std::max(seconds - done.pace.overhead, seconds / 2) / static_cast<double>(count);
  if (measured > 0) {
    done.pace.per_unit = done.done == 0 ? measured : (done.pace.per_unit + measured) / 2;
  }
  done.done += count;
  done.busy += seconds;
}

void Dispatcher::fail(std::size_t worker) {
  workers_[worker].state = State::lost;
  waiting_.push_back(std::exchange(workers_[worker].held, {}));
}

bool Dispatcher::recall() {
  bool anyone = false;
  for (Worker& worker : workers_) {
    if (waiting_.empty() || worker.state == State::lost) continue;
    worker.state = State::present;
    anyone = true;
  }
  return anyone;
}

}  // namespace firth::schedule
