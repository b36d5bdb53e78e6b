#include "ml/model/plan_runner.hpp"

#include <utility>

#include "ml/tensor/operations.hpp"

namespace firth::ml {

StoragePointer PlanRunner::within_reach(const StoragePointer& constant) {
  if (backend_->queue() == nullptr) return constant;
  const auto found = copies_.find(constant.get());
  if (found != copies_.end() && !found->second.original.expired()) return found->second.copy;

  std::erase_if(copies_, [](const auto& entry) { return entry.second.original.expired(); });
  StoragePointer copy = backend_->upload({constant->values(), constant->size});
  copies_[constant.get()] = {constant, copy};
  return copy;
}

std::vector<Tensor> PlanRunner::run(const Plan& plan, std::vector<StoragePointer> values) {
  values.resize(plan.slots.size());
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    if (plan.slots[slot].constant) values[slot] = within_reach(plan.slots[slot].constant);
  }
  for (const Step& step : plan.steps) {
    Operands operands{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (step.in[i] != no_slot) operands[i] = values[step.in[i]].get();
    }
    if (!values[step.out]) values[step.out] = backend_->allocate(plan.slots[step.out].size);
    backend_->run(step.primitive, operands, *values[step.out]);
    for (const std::size_t slot : step.last_uses) values[slot].reset();
  }

  std::vector<Tensor> outputs;
  for (const auto& [shape, slot] : plan.outputs) {
    StoragePointer result = values[slot] ? values[slot] : backend_->allocate(0);
    if (result->home != backend_) result = backend_->upload({result->values(), result->size});
    outputs.push_back(unchanged(Internals::tensor(shape, std::move(result))));
  }
  return outputs;
}

}  // namespace firth::ml
