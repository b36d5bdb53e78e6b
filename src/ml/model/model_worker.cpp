#include "ml/model/model_worker.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "firth/error.hpp"
#include "ml/tensor/operations.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::ml {
namespace {

using schedule::UnitRange;

// A core's slice stays in the caches, and is still large enough to repay reading the weights.
constexpr std::size_t values_for_a_core = 1 << 19;

// Larger slices would fill a GPU no better.
constexpr std::size_t most_values_for_a_device = 1 << 28;

// With this much work each, threads are quicker on slices of their own than on one together.
constexpr std::size_t least_units_for_a_thread = 4;
constexpr double least_operations_for_a_thread = 5e5;

// A device that is given this much work may be busy for longer than a cancellation should take.
constexpr double least_operations_to_wait_for = 1e8;

// The pool may hold twice a slice's values, and the weights need room too.
std::size_t slice_values_for(const schedule::OpenClExecutor* device) {
  if (device == nullptr) return values_for_a_core;
  const DeviceInfo& info = device->info();
  const std::uint64_t bytes = std::min(info.max_allocation, info.global_memory / 8);
  return std::min<std::uint64_t>(bytes / sizeof(float), most_values_for_a_device);
}

// Slice `index` of `slices`, which differ by at most one unit.
UnitRange slice_of(UnitRange range, std::size_t index, std::size_t slices) {
  const std::size_t size = range.count / slices;
  const std::size_t longer = range.count % slices;
  return {range.first + (index * size) + std::min(index, longer), size + (index < longer ? 1 : 0)};
}

template <class Value>
std::span<Value> part_of_batch(std::span<Value> values, const Batch& batch, UnitRange slice) {
  const std::size_t unit = values.size() / batch.units;
  return values.subspan(slice.first * unit, slice.count * unit);
}

}  // namespace

ModelWorker::ModelWorker(Network& network, schedule::Executor& executor)
    : network_(&network), executor_(&executor), slice_values_(slice_values_for(executor.opencl())) {
  // The scheduler owns the executor, so this pointer has no owner.
  runners_.emplace_back(make_backend({std::shared_ptr<void>(), &executor}));
}

std::size_t ModelWorker::slice_units(const Batch& batch) const noexcept {
  return std::clamp<std::size_t>(slice_values_ / std::max<std::size_t>(batch.peak, 1), 1,
                                 batch.units);
}

std::shared_ptr<const Trace> ModelWorker::trace_for(const Batch& batch, std::size_t units) const {
  return network_->trace(units == batch.units ? batch.shapes : with_batch(batch.shapes, units));
}

void ModelWorker::run_slice(TraceRunner& runner, const Batch& batch, UnitRange slice) const {
  Cancellation& cancellation = *batch.cancellation;
  runner.backend().set_cancellation_check(cancellation.is_possible() ? [&] { cancellation.check(); }
                                                                     : std::function<void()>());
  cancellation.check();
  const std::shared_ptr<const Trace> trace = trace_for(batch, slice.count);
  std::vector<StoragePointer> inputs;
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
    const auto* reals = std::get_if<ArrayView>(&batch.inputs[i]);
    inputs.push_back(
        reals != nullptr
            ? runner.backend().upload(std::as_bytes(part_of_batch(reals->values, batch, slice)),
                                      Precision::float32)
            : upload_integers(
                  runner.backend(),
                  part_of_batch(std::get<IntegerArrayView>(batch.inputs[i]).values, batch, slice),
                  network_->inputs()[i].type));
  }
  const std::vector<Tensor> results = runner.run(*trace, std::move(inputs));
  if (cancellation.is_possible() && trace->operations >= least_operations_to_wait_for) {
    runner.backend().finish();
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor result = results[i].type() == ElementType::boolean
                              ? cast(results[i], ElementType::int64)
                              : results[i];
    const auto download = [&](auto& array) {
      const std::span to = part_of_batch(std::span(array.values), batch, slice);
      if (to.size() != result.size())
        throw InvalidArgument("the model's outputs do not grow in step with its batch");
      runner.backend().download(Internals::storage(result), std::as_writable_bytes(to));
    };
    std::visit(download, batch.outputs[i]);
  }
}

void ModelWorker::run_on_cores(const Batch& batch, UnitRange range) {
  schedule::CpuExecutor& cores = executor_->host();
  const std::size_t threads = cores.pool().threads();
  const std::size_t each = range.count / threads;
  if (threads == 1 || each < least_units_for_a_thread ||
      static_cast<double>(each) * batch.operations < least_operations_for_a_thread) {
    const std::size_t slices = divide_up(range.count, slice_units(batch) * threads);
    for (std::size_t i = 0; i < slices; ++i)
      run_slice(runners_.front(), batch, slice_of(range, i, slices));
    return;
  }
  while (runners_.size() <= threads) {
    runners_.emplace_back(make_backend(
        schedule::open_executor({}, {.threads = 1, .simd_target = cores.simd_target()})));
  }
  const std::size_t slices =
      std::min(round_up(divide_up(range.count, slice_units(batch)), threads), range.count);
  cores.pool().run(slices, [&](std::size_t index, std::size_t thread) {
    run_slice(runners_[1 + thread], batch, slice_of(range, index, slices));
  });
}

void ModelWorker::run(const Batch& batch, UnitRange range) {
  if (executor_->opencl() == nullptr) {
    run_on_cores(batch, range);
    return;
  }
  const std::size_t slices = divide_up(range.count, slice_units(batch));
  for (std::size_t i = 0; i < slices; ++i)
    run_slice(runners_.front(), batch, slice_of(range, i, slices));
}

void ModelWorker::warm_up(const Batch& batch) {
  TraceRunner& runner = runners_.front();
  const std::shared_ptr<const Trace> trace = trace_for(batch, slice_units(batch));
  const Tensor zero = scalar(Internals::device(runner.backend().shared_from_this()), 0);
  std::vector<StoragePointer> inputs;
  for (std::size_t slot = 0; slot < trace->inputs; ++slot) {
    const Tensor zeros =
        expand(cast(zero, network_->inputs()[slot].type), {trace->slots[slot].size});
    inputs.push_back(Internals::storage(zeros).shared_from_this());
  }
  std::ignore = runner.run(*trace, std::move(inputs));
  try {
    runner.backend().finish();
  } catch (const InvalidArgument&) {
    return;  // Zeros may be integers that the model divides by, which is no fault of the device.
  }
}

}  // namespace firth::ml
