#include "ml/model/batch_runner.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <thread>

#include "base/aligned_buffer.hpp"

namespace firth::ml {
namespace {

Array array_of(const Shape& shape) {
  double bytes = sizeof(float);
  for (const std::size_t length : shape) bytes *= static_cast<double>(length);
  require_memory(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)), "a model's output");
  return {shape, std::vector<float>(product_of(shape))};
}

}  // namespace

BatchRunner::BatchRunner(Network& network, const Placement& placement,
                         schedule::SchedulerOptions options)
    : network_(&network),
      scheduler_(schedule::DeviceSelection(placement), std::move(options), worker_warmed_for({}),
                 warnings_) {}

schedule::MakeWorker BatchRunner::worker_warmed_for(const std::optional<Batch>& batch) const {
  return [this, batch](schedule::Executor& executor, const std::function<bool()>& is_wanted) {
    auto worker = std::make_unique<ModelWorker>(*network_, executor);
    if (batch && is_wanted()) worker->warm_up(*batch);
    return worker;
  };
}

void BatchRunner::run_batch(const Batch& batch, const schedule::Work& work) {
  const auto run_tile = [&](schedule::Worker& worker, schedule::UnitRange tile) {
    static_cast<ModelWorker&>(worker).run(batch, tile);
  };
  const auto make_warm_worker = [&] {
    return worker_warmed_for(
        Batch{.shapes = batch.shapes, .units = batch.units, .peak = batch.peak});
  };
  scheduler_.run(
      {.work = work, .units = batch.units, .run = run_tile, .make_warm_worker = make_warm_worker});
}

std::vector<Array> BatchRunner::run(std::span<const ArrayView> inputs,
                                    const std::function<void()>& while_running) {
  Batch batch{.inputs = inputs};
  batch.before_piece = [&while_running, caller = std::this_thread::get_id()] {
    if (while_running && std::this_thread::get_id() == caller) while_running();
  };
  for (const ArrayView& input : inputs) {
    check_values(input);
    batch.shapes.push_back(input.shape);
  }
  network_->check(batch.shapes);

  std::vector<Array> outputs;
  const bool has_several = !inputs.empty() && !inputs[0].shape.empty() && inputs[0].shape[0] > 1;
  if (const auto cost = has_several ? network_->sample_cost(batch.shapes) : std::nullopt) {
    batch.units = inputs[0].shape[0];
    batch.operations = cost->operations;
    batch.peak = cost->peak;
    for (const Shape& shape : with_batch(cost->outputs, batch.units))
      outputs.push_back(array_of(shape));
  } else {
    const std::shared_ptr<const Plan> plan = network_->plan(batch.shapes);
    batch.operations = plan->operations;
    batch.peak = plan->peak;
    for (const Plan::Output& output : plan->outputs) outputs.push_back(array_of(output.shape));
  }
  batch.outputs = outputs;

  std::size_t values = 0;
  for (const ArrayView& input : inputs) values += input.values.size();
  for (const Array& output : outputs) values += output.values.size();
  run_batch(batch, {schedule::Regime::network, 1,
                    1 + (batch.operations * static_cast<double>(batch.units)),
                    static_cast<double>(values * sizeof(float))});
  return outputs;
}

}  // namespace firth::ml
