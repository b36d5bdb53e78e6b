// The scheduler opens executors for one stream of jobs, gives each job's units to them, times them,
// and gives the work of one that fails to the others. It knows nothing of what the work is.
//
// A Planner decides who does what, a BackgroundOpener opens GPUs while the cores work, and a
// ParallelRun drives several executors at once.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schedule/background_opener.hpp"
#include "schedule/parallel_run.hpp"
#include "schedule/planner.hpp"
#include "schedule/worker.hpp"

namespace firth::schedule {

/// Makes another planner than the usual one, from the arguments of Planner's constructor.
using MakePlanner =
    std::function<std::unique_ptr<Planner>(std::size_t threads, Policy policy, bool may_open_gpus)>;

struct SchedulerOptions {
  Needs needs{};
  ExecutorOptions executors{};  ///< The threads are those of the selection, whatever this says.
  MakePlanner make_planner{};
};

struct Job {
  Work work;
  std::size_t units = 1;
  Outlook outlook{};
  bool is_timed = true;  ///< False for work that is only enqueued.

  /// Runs a tile: a range of units. Calls for different workers may overlap. A tile that ends in a
  /// device_fault() is run again by another worker.
  std::function<void(Worker& worker, UnitRange tile)> run;

  /// Asked for when GPUs are to be opened. What it gives runs on another thread, may outlive the
  /// job, and leaves a worker warmed up for tiles like the job's.
  std::function<MakeWorker()> make_warm_worker{};

  /// Called between tiles, before the first worker that was opened in the background is given any.
  std::function<void()> before_sharing{};
};

class Scheduler {
 public:
  /// Opens the devices that `selection` starts with, and throws if none of them opens. Each device
  /// that is dropped adds to `warnings`, which outlive the scheduler.
  Scheduler(const DeviceSelection& selection, SchedulerOptions options,
            const MakeWorker& make_worker, std::vector<std::string>& warnings);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Waits for a GPU that is opening, closes the devices, and saves what was learnt of them.
  ~Scheduler();

  /// An executor that fails is dropped. If all that are left fail together, the job is the likely
  /// cause: they are kept, and the first one's fault is thrown.
  void run(const Job& job);

  /// As run(), for work that the planner cannot predict and should not learn from, such as a user's
  /// kernel. Every executor takes part, at first at the pace that `begin` gives for its worker.
  /// Returns what each did, those that have been dropped included.
  std::vector<DeviceShare> run_on_all(std::size_t units, const std::function<Pace(Worker&)>& begin,
                                      const std::function<void(Worker&, UnitRange)>& run);

  /// Calls `work` on a worker that `is_preferred`, or else on any, until one does not fail.
  void run_on_one(const std::function<bool(const Worker&)>& is_preferred,
                  const std::function<void(Worker&)>& work);

  /// Whether more than one executor is left to take work.
  [[nodiscard]] bool is_shared() const noexcept { return planner_->executors_left() > 1; }

  /// These are as in Planner.
  [[nodiscard]] std::string devices() const { return planner_->devices(); }
  [[nodiscard]] Explanation explain() { return planner_->explain(); }

 private:
  void add(OpenedDevice opened);
  void drop(std::size_t executor, const std::exception_ptr& fault);
  void drop_failed(std::span<const Participant> participants);
  void abandon_devices_after_fork() noexcept;
  void open_gpus(const Job& job, const Work& rest, Outlook outlook);
  void run_tile(const Job& job, Participant participant, UnitRange tile);
  void run_alone(const Job& job, Participant participant, UnitRange tile);
  void run_together(const Job& job, const Assignment& assignment, UnitRange range);

  SchedulerOptions options_;
  std::vector<std::string>* warnings_;
  std::unique_ptr<Planner> planner_;
  std::vector<OpenedDevice> devices_;  // As the planner numbers them. Closed if dropped.
  std::vector<UnitRange> to_do_;       // Of the job that is running. Taken from the last.
  ParallelRun parallel_;
  std::unique_ptr<BackgroundOpener> opener_;
  bool opened_before_fork_ = false;
};

}  // namespace firth::schedule
