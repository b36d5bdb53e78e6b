#include "ml/model/trace_runner.hpp"

#include <utility>

#include "ml/tensor/operations.hpp"

namespace firth::ml {

StoragePointer TraceRunner::on_device(const StoragePointer& constant) {
  if (backend_->queue() == nullptr) return constant;
  const auto found = copies_.find(constant.get());
  if (found != copies_.end() && !found->second.original.expired()) return found->second.copy;

  std::erase_if(copies_, [](const auto& entry) { return entry.second.original.expired(); });
  StoragePointer copy = backend_->upload({constant->values(), constant->size});
  copies_[constant.get()] = {constant, copy};
  return copy;
}

std::vector<Tensor> TraceRunner::run(const Trace& trace, std::vector<StoragePointer> values) {
  values.resize(trace.slots.size());
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    if (trace.slots[slot].constant) values[slot] = on_device(trace.slots[slot].constant);
  }
  for (const Instruction& instruction : trace.instructions) {
    if (backend_->cancellation_check()) backend_->cancellation_check()();
    Operands operands{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (instruction.in[i] != no_slot) operands[i] = values[instruction.in[i]].get();
    }
    if (!values[instruction.out])
      values[instruction.out] = backend_->allocate(trace.slots[instruction.out].size);
    backend_->run(instruction.primitive, operands, *values[instruction.out]);
    for (const std::size_t slot : instruction.last_uses) values[slot].reset();
  }

  std::vector<Tensor> outputs;
  for (const auto& [shape, slot] : trace.outputs) {
    StoragePointer result = values[slot] ? values[slot] : backend_->allocate(0);
    if (result->backend != backend_) result = backend_->upload({result->values(), result->size});
    outputs.push_back(unchanged(Internals::tensor(shape, std::move(result))));
  }
  return outputs;
}

}  // namespace firth::ml
