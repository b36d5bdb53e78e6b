#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "schedule/dispatcher.hpp"

namespace firth::schedule {

/// Several devices at work on one job, each driven by a thread, taking ranges as they come free.
class ParallelRun {
 public:
  using Work = std::function<void(std::size_t worker, UnitRange range)>;

  /// Calls `work` until every unit is done, or every worker has had a device_fault(). A range that
  /// failed is given to another worker.
  void run(UnitRange units, std::span<const Pace> paces, const Work& work);

  /// What the last run did. Its left() is 0 unless every worker failed.
  [[nodiscard]] const Dispatcher& result() const noexcept { return dispatcher_; }

  /// What stopped a worker in the last run, or null.
  [[nodiscard]] const std::exception_ptr& fault(std::size_t worker) const {
    return faults_[worker];
  }

 private:
  Dispatcher dispatcher_;
  std::unique_ptr<ThreadPool> threads_;
  std::vector<std::exception_ptr> faults_;
};

}  // namespace firth::schedule
