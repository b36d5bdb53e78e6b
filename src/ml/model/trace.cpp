#include <algorithm>
#include <map>
#include <utility>

#include "firth/error.hpp"
#include "ml/model/plan.hpp"

namespace firth::ml {
namespace {

class Tracer final : public Backend {
 public:
  explicit Tracer(Backend& host) noexcept : Backend(0), host_(&host) {}

  Plan plan;

  [[nodiscard]] std::size_t slot_of(Storage& storage) {
    if (storage.home.get() == this) return results_.at(&storage);
    const auto [place, is_new] = constants_.emplace(&storage, plan.slots.size());
    if (is_new) plan.slots.push_back({storage.size, storage.shared_from_this()});
    return place->second;
  }

  [[nodiscard]] std::string name() const override { return "a trace"; }

  [[nodiscard]] StoragePointer allocate(std::size_t count) override {
    auto storage = std::make_shared<Storage>(shared_from_this(), count, Block());
    results_[storage.get()] = plan.slots.size();
    plan.slots.push_back({count});
    return storage;
  }

  [[nodiscard]] StoragePointer upload(std::span<const float> values) override {
    return host_->upload(values);
  }

  void download(const Storage& /*from*/, std::span<float> /*to*/) override {
    throw InvalidArgument("values that depend on the model's input are not known beforehand");
  }

  void run(const Primitive& primitive, const Operands& operands, Storage& out) override {
    Step step{.primitive = primitive, .out = slot_of(out)};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      step.in[i] = operands[i] == nullptr ? no_slot : slot_of(*operands[i]);
    }
    plan.steps.push_back(std::move(step));
  }

  [[nodiscard]] bool borrows_from(const Backend& other) const noexcept override {
    return &other == host_;
  }

 private:
  Backend* host_;
  std::map<const Storage*, std::size_t> results_;
  std::map<const Storage*, std::size_t> constants_;
};

// Goes backward, so the first sight of a slot is its last use, and a step whose output has not been
// seen is not needed.
void find_last_uses(Plan& plan) {
  std::vector<bool> needed(plan.slots.size());
  for (const Plan::Output& output : plan.outputs) needed[output.slot] = true;
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    if (!needed[step->out]) continue;
    for (const std::size_t slot : step->in) {
      if (slot == no_slot || needed[slot]) continue;
      needed[slot] = true;
      step->last_uses.push_back(slot);
    }
  }
  std::erase_if(plan.steps, [&](const Step& step) { return !needed[step.out]; });
  for (std::size_t slot = 0; slot < plan.slots.size(); ++slot) {
    if (!needed[slot]) plan.slots[slot].constant.reset();
  }
}

double operations_of(const Plan& plan, const Step& step) {
  constexpr double operations_per_product = 0.2;
  constexpr double operations_per_value = 1;
  std::size_t depth = 0;
  if (const auto* product = std::get_if<Product>(&step.primitive)) depth = product->depth;
  if (const auto* convolution = std::get_if<Convolution>(&step.primitive))
    depth = convolution->depth();
  const auto results = static_cast<double>(plan.slots[step.out].size);
  return (results * static_cast<double>(depth) * operations_per_product) +
         ((results + static_cast<double>(plan.slots[step.in.front()].size)) * operations_per_value);
}

void measure(Plan& plan) {
  std::vector<bool> is_held(plan.slots.size());
  std::size_t held = 0;
  const auto hold = [&](std::size_t slot) {
    if (!is_held[slot]) held += plan.slots[slot].size;
    is_held[slot] = true;
    plan.peak = std::max(plan.peak, held);
  };
  for (std::size_t slot = 0; slot < plan.inputs; ++slot) hold(slot);
  for (const Step& step : plan.steps) {
    plan.operations += operations_of(plan, step);
    hold(step.out);
    for (const std::size_t slot : step.last_uses) held -= is_held[slot] ? plan.slots[slot].size : 0;
  }
}

}  // namespace

Plan trace(const TracedFunction& function, std::span<const Shape> shapes,
           const TensorDevice& host) {
  const auto tracer = std::make_shared<Tracer>(Internals::backend(host));
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) {
    inputs.push_back(Internals::tensor(shape, tracer->allocate(checked_size(shape))));
  }
  for (const Tensor& output : function(inputs)) {
    tracer->plan.outputs.push_back({output.shape(), tracer->slot_of(Internals::storage(output))});
  }
  Plan plan = std::move(tracer->plan);
  plan.inputs = shapes.size();
  fuse(plan);
  find_last_uses(plan);
  measure(plan);
  return plan;
}

}  // namespace firth::ml
