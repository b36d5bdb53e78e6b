#include "ml/model/team.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <thread>

#include "base/aligned_buffer.hpp"

namespace firth::ml {
namespace {

struct TeamMember final : schedule::Member {
  TeamMember(Network& network, const schedule::Target& device, std::size_t threads)
      : target(device), worker(network, device, threads) {}

  [[nodiscard]] std::string name() const override {
    return target ? schedule::name_of(*target) : worker.name();
  }

  schedule::Target target;
  Worker worker;
};

Array array_of(const Shape& shape) {
  double bytes = sizeof(float);
  for (const std::size_t length : shape) bytes *= static_cast<double>(length);
  require_memory(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)), "a model's output");
  return {shape, std::vector<float>(product_of(shape))};
}

}  // namespace

Team::Team(Network& network, const Placement& placement, bool in_turns)
    : network_(&network),
      roster_(placement),
      crew_({.roster = &roster_, .in_turns = in_turns, .warnings = &warnings_}, opener({})) {}

schedule::Opener Team::opener(const std::optional<Batch>& warm_up) const {
  return [this, warm_up](const schedule::Target& target, const std::function<bool()>& go_on) {
    auto member = std::make_unique<TeamMember>(*network_, target, roster_.threads());
    if (!go_on()) return decltype(member)();
    if (warm_up) member->worker.warm_up(*warm_up);
    return member;
  };
}

void Team::share_out(const Batch& batch, const schedule::Work& work) {
  const auto run_part = [&](schedule::Member& member, schedule::UnitRange range,
                            std::size_t threads) {
    static_cast<TeamMember&>(member).worker.run(batch, range, threads);
  };
  const auto recruit = [&] {
    return opener(Batch{.shapes = batch.shapes, .units = batch.units, .peak = batch.peak});
  };
  crew_.share_out({.work = work, .units = batch.units, .run = run_part, .opener = recruit});
}

std::vector<Array> Team::run(std::span<const ArrayView> inputs,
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
  share_out(batch, {schedule::Regime::network, 1,
                    1 + (batch.operations * static_cast<double>(batch.units)),
                    static_cast<double>(values * sizeof(float))});
  return outputs;
}

}  // namespace firth::ml
