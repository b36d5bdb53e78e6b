#include "ml/model/worker.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "firth/error.hpp"
#include "ml/native/native_backend.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml {
namespace {

using schedule::UnitRange;

// A core's piece stays in the caches, and is still large enough to repay reading the weights.
constexpr std::size_t values_for_a_core = 1 << 19;

// Larger pieces would fill a GPU no better.
constexpr std::size_t most_values_for_a_device = 1 << 28;

// With this many samples each, threads do better apart than together on each step.
constexpr std::size_t least_units_for_a_lane = 4;
constexpr double least_operations_for_a_lane = 5e5;

// The pool may hold twice a piece's values, and the weights need room too.
std::size_t piece_values_for(const schedule::Target& target) {
  if (!target) return values_for_a_core;
  const DeviceInfo& info = target->info();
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

Worker::Worker(Network& network, const schedule::Target& target, std::size_t threads)
    : network_(&network), piece_values_(piece_values_for(target)) {
  stations_.emplace_back(open_backend(target, threads));
}

std::size_t Worker::piece_size(const Batch& batch) const noexcept {
  return std::clamp<std::size_t>(piece_values_ / std::max<std::size_t>(batch.peak, 1), 1,
                                 batch.units);
}

std::shared_ptr<const Plan> Worker::plan_for(const Batch& batch, std::size_t units) const {
  return network_->plan(units == batch.units ? batch.shapes : with_batch(batch.shapes, units));
}

void Worker::run_piece(Station& station, const Batch& batch, UnitRange piece) const {
  batch.before_piece();
  const std::shared_ptr<const Plan> plan = plan_for(batch, piece.count);
  std::vector<StoragePointer> inputs;
  for (const ArrayView& input : batch.inputs) {
    inputs.push_back(station.backend().upload(part_of_batch(input.values, batch, piece)));
  }
  const std::vector<Tensor> results = station.run(*plan, std::move(inputs));
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::span<float> to = part_of_batch(std::span(batch.outputs[i].values), batch, piece);
    if (to.size() != results[i].size()) {
      throw InvalidArgument("the model's outputs do not grow in step with its batch");
    }
    station.backend().download(Internals::storage(results[i]), to);
  }
}

void Worker::run_on_cores(const Batch& batch, UnitRange range, std::size_t threads) {
  const std::size_t each = range.count / threads;
  if (threads == 1 || each < least_units_for_a_lane ||
      static_cast<double>(each) * batch.operations < least_operations_for_a_lane) {
    static_cast<native::NativeBackend&>(stations_.front().backend()).use_threads(threads);
    const std::size_t pieces = divide_up(range.count, piece_size(batch) * threads);
    for (std::size_t i = 0; i < pieces; ++i)
      run_piece(stations_.front(), batch, piece_of(range, i, pieces));
    return;
  }
  while (stations_.size() <= threads) stations_.emplace_back(open_backend(std::nullopt, 1));
  const std::size_t pieces =
      std::min(round_up(divide_up(range.count, piece_size(batch)), threads), range.count);
  lanes_.set_threads(threads);
  lanes_.run(pieces, [&](std::size_t index, std::size_t lane) {
    run_piece(stations_[1 + lane], batch, piece_of(range, index, pieces));
  });
}

void Worker::run(const Batch& batch, UnitRange range, std::size_t threads) {
  if (stations_.front().backend().queue() == nullptr) {
    run_on_cores(batch, range, threads);
    return;
  }
  const std::size_t pieces = divide_up(range.count, piece_size(batch));
  for (std::size_t i = 0; i < pieces; ++i)
    run_piece(stations_.front(), batch, piece_of(range, i, pieces));
}

void Worker::warm_up(const Batch& batch) {
  Station& station = stations_.front();
  const std::shared_ptr<const Plan> plan = plan_for(batch, piece_size(batch));
  const Tensor zero = scalar(Internals::device(station.backend().shared_from_this()), 0);
  std::vector<StoragePointer> inputs;
  for (std::size_t slot = 0; slot < plan->inputs; ++slot) {
    inputs.push_back(Internals::storage(expand(zero, {plan->slots[slot].size})).shared_from_this());
  }
  std::ignore = station.run(*plan, std::move(inputs));
  station.backend().finish();
}

}  // namespace firth::ml
