#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ml/model/model_worker.hpp"
#include "schedule/scheduler.hpp"

namespace firth::ml {

/// Runs one model's batches of arrays, on whatever executors the scheduler picks.
class BatchRunner {
 public:
  BatchRunner(Network& network, const Placement& placement,
              schedule::SchedulerOptions options = {});

  /// A device that fails is dropped, with a warning, unless that would leave none.
  [[nodiscard]] std::vector<AnyArray> run(std::span<const AnyArrayView> inputs,
                                          const std::function<void()>& while_running = {});

  [[nodiscard]] std::string devices() const { return scheduler_.devices(); }
  [[nodiscard]] Explanation explain() { return scheduler_.explain(); }
  [[nodiscard]] std::span<const std::string> warnings() const noexcept { return warnings_; }

 private:
  [[nodiscard]] schedule::MakeWorker worker_warmed_for(const std::optional<Batch>& batch) const;
  void run_batch(const Batch& batch, const schedule::Work& work);

  Network* network_;
  std::vector<std::string> warnings_;
  schedule::Scheduler scheduler_;
};

}  // namespace firth::ml
