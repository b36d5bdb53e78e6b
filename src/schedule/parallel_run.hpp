#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "schedule/dispatcher.hpp"

namespace firth::schedule {

/// Calls `work`, and returns the exception if it was a device's fault, which another device may not
/// have: a DeviceError or an OutOfMemory. Any other passes through.
[[nodiscard]] std::exception_ptr device_fault(const std::function<void()>& work);

/// The warning for a fault that other devices have made up for.
[[nodiscard]] std::string fault_warning(const std::string& device, const std::exception_ptr& fault);

/// Several devices at work on one job, each driven by a thread, taking ranges as they come free.
class ParallelRun {
 public:
  using Work = std::function<void(std::size_t worker, UnitRange range)>;

  /// Calls `work` until every unit is done, or every worker has had a device_fault(). A range that
  /// failed is given to another worker, so doing a range twice must be harmless.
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
