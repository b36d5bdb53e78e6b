#include "ml/model/model_worker.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "firth/error.hpp"
#include "ml/native/native_backend.hpp"
#include "ml/opencl/opencl_backend.hpp"
#include "ml/tensor/operations.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::ml {
namespace {

using schedule::UnitRange;

// A core's piece stays in the caches, and is still large enough to repay reading the weights.
constexpr std::size_t values_for_a_core = 1 << 19;

// Larger pieces would fill a GPU no better.
constexpr std::size_t most_values_for_a_device = 1 << 28;

// With this many samples each, threads do better apart than together on each step.
constexpr std::size_t least_units_for_a_thread = 4;
constexpr double least_operations_for_a_thread = 5e5;

// The pool may hold twice a piece's values, and the weights need room too.
std::size_t piece_values_for(const schedule::OpenClExecutor* device) {
  if (device == nullptr) return values_for_a_core;
  const DeviceInfo& info = device->info();
  const std::uint64_t bytes = std::min(info.max_allocation, info.global_memory / 8);
  return std::min<std::uint64_t>(bytes / sizeof(float), most_values_for_a_device);
}

// Piece `index` of `pieces`, which differ by at most one unit.
UnitRange piece_of(UnitRange range, std::size_t index, std::size_t pieces) {
  const std::size_t size = range.count / pieces;
  const std::size_t longer = range.count % pieces;
  return {range.first + (index * size) + std::min(index, longer), size + (index < longer ? 1 : 0)};
}

template <class Value>
std::span<Value> part_of_batch(std::span<Value> values, const Batch& batch, UnitRange piece) {
  const std::size_t unit = values.size() / batch.units;
  return values.subspan(piece.first * unit, piece.count * unit);
}

}  // namespace

ModelWorker::ModelWorker(Network& network, schedule::Executor& executor)
    : network_(&network),
      pool_(&executor.host().pool()),
      piece_values_(piece_values_for(executor.opencl())) {
  const std::size_t threads = executor.host().most_threads();
  runners_.emplace_back(executor.opencl() != nullptr
                            ? opencl::make_backend(executor.opencl()->queue(), threads)
                            : open_backend(std::nullopt, threads));
}

std::size_t ModelWorker::piece_size(const Batch& batch) const noexcept {
  return std::clamp<std::size_t>(piece_values_ / std::max<std::size_t>(batch.peak, 1), 1,
                                 batch.units);
}

std::shared_ptr<const Plan> ModelWorker::plan_for(const Batch& batch, std::size_t units) const {
  return network_->plan(units == batch.units ? batch.shapes : with_batch(batch.shapes, units));
}

void ModelWorker::run_piece(PlanRunner& runner, const Batch& batch, UnitRange piece) const {
  batch.before_piece();
  const std::shared_ptr<const Plan> plan = plan_for(batch, piece.count);
  std::vector<StoragePointer> inputs;
  for (const ArrayView& input : batch.inputs) {
    inputs.push_back(runner.backend().upload(part_of_batch(input.values, batch, piece)));
  }
  const std::vector<Tensor> results = runner.run(*plan, std::move(inputs));
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::span<float> to = part_of_batch(std::span(batch.outputs[i].values), batch, piece);
    if (to.size() != results[i].size()) {
      throw InvalidArgument("the model's outputs do not grow in step with its batch");
    }
    runner.backend().download(Internals::storage(results[i]), to);
  }
}

void ModelWorker::run_on_cores(const Batch& batch, UnitRange range, std::size_t threads) {
  const std::size_t each = range.count / threads;
  if (threads == 1 || each < least_units_for_a_thread ||
      static_cast<double>(each) * batch.operations < least_operations_for_a_thread) {
    static_cast<native::NativeBackend&>(runners_.front().backend()).use_threads(threads);
    const std::size_t pieces = divide_up(range.count, piece_size(batch) * threads);
    for (std::size_t i = 0; i < pieces; ++i)
      run_piece(runners_.front(), batch, piece_of(range, i, pieces));
    return;
  }
  while (runners_.size() <= threads) runners_.emplace_back(open_backend(std::nullopt, 1));
  const std::size_t pieces =
      std::min(round_up(divide_up(range.count, piece_size(batch)), threads), range.count);
  pool_->run(pieces, [&](std::size_t index, std::size_t thread) {
    run_piece(runners_[1 + thread], batch, piece_of(range, index, pieces));
  });
}

void ModelWorker::run(const Batch& batch, UnitRange range) {
  if (runners_.front().backend().queue() == nullptr) {
    run_on_cores(batch, range, pool_->threads());
    return;
  }
  const std::size_t pieces = divide_up(range.count, piece_size(batch));
  for (std::size_t i = 0; i < pieces; ++i)
    run_piece(runners_.front(), batch, piece_of(range, i, pieces));
}

void ModelWorker::warm_up(const Batch& batch) {
  PlanRunner& runner = runners_.front();
  const std::shared_ptr<const Plan> plan = plan_for(batch, piece_size(batch));
  const Tensor zero = scalar(Internals::device(runner.backend().shared_from_this()), 0);
  std::vector<StoragePointer> inputs;
  for (std::size_t slot = 0; slot < plan->inputs; ++slot) {
    inputs.push_back(Internals::storage(expand(zero, {plan->slots[slot].size})).shared_from_this());
  }
  std::ignore = runner.run(*plan, std::move(inputs));
  runner.backend().finish();
}

}  // namespace firth::ml
