#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "schedule/executor.hpp"

namespace firth::schedule {

/// What a chain, a model or a kernel keeps on one executor: its programs, buffers and state.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;
};

/// Makes a worker on an executor, which outlives it. Between slow steps it may ask `is_wanted`, and
/// return null if the answer is no. Calls for different executors may overlap.
using MakeWorker = std::function<std::unique_ptr<Worker>(Executor& executor,
                                                         const std::function<bool()>& is_wanted)>;

/// Calls `work`, and returns the exception if it was a device's fault, which another device may not
/// have: a DeviceError or an OutOfMemory. Any other passes through.
[[nodiscard]] std::exception_ptr device_fault(const std::function<void()>& work);

/// A device that has been opened, or that failed to open.
struct OpenedDevice {
  Target target;
  std::unique_ptr<Executor> executor{};
  std::unique_ptr<Worker> worker{};
  std::exception_ptr fault{};
  double open_seconds = 0;
  double prepare_seconds = 0;  ///< Of making the worker.

  /// Opens `target` and makes its worker. A device's fault is kept, and not thrown.
  void open(const ExecutorOptions& options, const MakeWorker& make_worker,
            const std::function<bool()>& is_wanted);

  void close() noexcept {
    worker.reset();
    executor.reset();
  }
};

}  // namespace firth::schedule
