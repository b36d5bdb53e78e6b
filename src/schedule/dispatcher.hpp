// Hands out the units of a job to workers of unequal speed, so that all finish together.
//
// A worker that comes free is given a tenth of what would be its fair share of the rest. So its
// ranges shrink toward the end, and a wrong guess at its speed, or a change in it, costs little.
// There are no threads and no clock here: callers say what time it is.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace firth::schedule {

/// Units [first, first + count).
struct UnitRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// A worker takes `overhead + count · per_unit` seconds for a range.
struct Pace {
  double overhead = 0;
  double per_unit = 1;
  std::size_t most_units = std::numeric_limits<std::size_t>::max();  ///< In one range.
};

class Dispatcher {
 public:
  /// Begins a job, with a guess at each worker's pace. Its memory is reused from job to job.
  void start(UnitRange units, std::span<const Pace> paces);

  /// The next range for a worker that is free. With none it leaves: there is nothing more, or the
  /// others will have done it all before this one could do a unit.
  [[nodiscard]] std::optional<UnitRange> take(std::size_t worker, double now);

  /// The worker has done its range. Its pace is corrected by how long that took.
  void finish(std::size_t worker, double now);

  /// The worker is lost, and its range goes back.
  void fail(std::size_t worker);

  /// Calls back the workers that have left, if a failure has left units undone. Returns whether
  /// there are both such units and such workers.
  [[nodiscard]] bool recall();

  /// The units that nobody has done or holds.
  [[nodiscard]] std::size_t left() const noexcept;
  [[nodiscard]] std::span<const UnitRange> waiting() const noexcept { return waiting_; }

  [[nodiscard]] std::size_t units_done(std::size_t worker) const { return workers_[worker].done; }
  [[nodiscard]] double busy_seconds(std::size_t worker) const { return workers_[worker].busy; }

 private:
  enum class State : unsigned char { present, gone, lost };

  struct Worker {
    Pace pace;
    State state = State::present;
    UnitRange held;
    double since = 0;  // When it took `held`.
    std::size_t done = 0;
    double busy = 0;
  };

  [[nodiscard]] static double next_start(const Worker& worker, double now) noexcept;
  [[nodiscard]] double common_finish(double now, const Worker* without) const noexcept;
  [[nodiscard]] std::size_t count_for(const Worker& worker, double now) const noexcept;

  std::vector<Worker> workers_;
  std::vector<UnitRange> waiting_;  // Taken from the last.
};

}  // namespace firth::schedule
