#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "ml/model/network.hpp"
#include "ml/model/plan_runner.hpp"
#include "schedule/dispatcher.hpp"
#include "schedule/worker.hpp"

namespace firth::ml {

/// One call's arrays. Its units are its samples if it can be divided, and otherwise it is one unit.
struct Batch {
  Shapes shapes;
  std::span<const ArrayView> inputs;
  std::span<Array> outputs;
  std::size_t units = 1;
  double operations = 0;                 ///< Of one unit.
  std::size_t peak = 0;                  ///< Likewise.
  std::function<void()> before_piece{};  ///< Called by whichever thread runs the piece.
};

/// One device, which takes its part of a batch in pieces that suit its memory.
class ModelWorker final : public schedule::Worker {
 public:
  ModelWorker(Network& network, schedule::Executor& executor);

  /// Doing a range twice is harmless.
  void run(const Batch& batch, schedule::UnitRange range);

  /// Runs a piece of zeros, which builds the kernels and uploads the weights. It needs no arrays.
  void warm_up(const Batch& batch);

 private:
  [[nodiscard]] std::size_t piece_size(const Batch& batch) const noexcept;
  [[nodiscard]] std::shared_ptr<const Plan> plan_for(const Batch& batch, std::size_t units) const;
  void run_piece(PlanRunner& runner, const Batch& batch, schedule::UnitRange piece) const;
  void run_on_cores(const Batch& batch, schedule::UnitRange range, std::size_t threads);

  Network* network_;
  ThreadPool* pool_;
  std::size_t piece_values_;

  // The first may use every thread. On the CPU, one for each thread may follow.
  std::vector<PlanRunner> runners_;
};

}  // namespace firth::ml
