#include "ml/model/trace_runner.hpp"

#include <utility>

#include "ml/tensor/operations.hpp"

namespace firth::ml {

StoragePointer TraceRunner::on_device(const StoragePointer& constant) {
  if (backend_->queue() == nullptr) return constant;
  const auto found = copies_.find(constant.get());
  if (found != copies_.end() && !found->second.original.expired()) return found->second.copy;

  has_new_copies_ = true;
  StoragePointer copy = backend_->upload(constant->host_bytes(), constant->precision);
  copies_[constant.get()] = {constant, copy};
  return copy;
}

std::vector<Tensor> TraceRunner::run(const Trace& trace, std::vector<StoragePointer> values) {
  values.resize(trace.slots.size());
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    if (trace.slots[slot].constant) values[slot] = on_device(trace.slots[slot].constant);
  }
  if (std::exchange(has_new_copies_, false)) {
    std::erase_if(copies_, [](const auto& entry) { return entry.second.original.expired(); });
  }
  for (const Instruction& instruction : trace.instructions) {
    if (backend_->cancellation_check()) backend_->cancellation_check()();
    Operands operands{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (instruction.in[i] != no_slot) operands[i] = values[instruction.in[i]].get();
    }
    if (!values[instruction.out])
      values[instruction.out] = backend_->allocate(trace.slots[instruction.out].size,
                                                   trace.slots[instruction.out].precision);
    backend_->run(instruction.primitive, operands, *values[instruction.out]);
    for (const std::size_t slot : instruction.last_uses) values[slot].reset();
  }

  std::vector<Tensor> outputs;
  for (const auto& [shape, slot, type] : trace.outputs) {
    StoragePointer result = values[slot] ? values[slot] : backend_->allocate(0, precision_of(type));
    if (result->backend != backend_)
      result = backend_->upload(result->host_bytes(), result->precision);
    outputs.push_back(unchanged(Internals::tensor(shape, std::move(result), type)));
  }
  return outputs;
}

}  // namespace firth::ml
