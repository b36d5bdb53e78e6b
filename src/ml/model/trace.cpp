#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "ml/model/trace.hpp"

namespace firth::ml {
namespace {

class Tracer final : public Backend {
 public:
  Tracer(Backend& host, std::size_t most_instructions) noexcept
      : Backend(0), host_(&host), most_instructions_(most_instructions) {}

  Trace trace;

  [[nodiscard]] std::size_t slot_of(Storage& storage) {
    if (storage.backend.get() == this) return results_.at(&storage);
    const auto [entry, is_new] = constants_.emplace(&storage, trace.slots.size());
    if (is_new) trace.slots.push_back({storage.size, storage.shared_from_this()});
    return entry->second;
  }

  [[nodiscard]] std::string name() const override { return "a trace"; }

  [[nodiscard]] StoragePointer allocate(std::size_t count) override {
    auto storage = std::make_shared<Storage>(shared_from_this(), count, Allocation());
    results_[storage.get()] = trace.slots.size();
    trace.slots.push_back({count});
    return storage;
  }

  [[nodiscard]] StoragePointer upload(std::span<const float> values) override {
    return host_->upload(values);
  }

  void download(const Storage& /*from*/, std::span<float> /*to*/) override {
    throw InvalidArgument("values that depend on the model's input are not known beforehand");
  }

  void run(const Primitive& primitive, const Operands& operands, Storage& out) override {
    if (trace.instructions.size() == most_instructions_) {
      throw TooLarge(fmt::format("the model comes to more than {} operations on tensors",
                                 with_commas(most_instructions_)));
    }
    Instruction instruction{.primitive = primitive, .out = slot_of(out)};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      instruction.in[i] = operands[i] == nullptr ? no_slot : slot_of(*operands[i]);
    }
    trace.instructions.push_back(std::move(instruction));
  }

  [[nodiscard]] bool takes_operands_of(const Backend& other) const noexcept override {
    return &other == host_;
  }

 private:
  Backend* host_;
  std::size_t most_instructions_;
  std::map<const Storage*, std::size_t> results_;
  std::map<const Storage*, std::size_t> constants_;
};

// Goes backward, so the first sight of a slot is its last use, and a instruction whose output has
// not been seen is not needed.
void find_last_uses(Trace& trace) {
  std::vector<bool> needed(trace.slots.size());
  for (const Trace::Output& output : trace.outputs) needed[output.slot] = true;
  for (auto instruction = trace.instructions.rbegin(); instruction != trace.instructions.rend();
       ++instruction) {
    if (!needed[instruction->out]) continue;
    for (const std::size_t slot : instruction->in) {
      if (slot == no_slot || needed[slot]) continue;
      needed[slot] = true;
      instruction->last_uses.push_back(slot);
    }
  }
  std::erase_if(trace.instructions,
                [&](const Instruction& instruction) { return !needed[instruction.out]; });
  for (std::size_t slot = 0; slot < trace.slots.size(); ++slot) {
    if (!needed[slot]) trace.slots[slot].constant.reset();
  }
}

void measure(Trace& trace) {
  std::vector<bool> is_held(trace.slots.size());
  std::size_t held = 0;
  const auto hold = [&](std::size_t slot) {
    if (!is_held[slot]) held += trace.slots[slot].size;
    is_held[slot] = true;
    trace.peak = std::max(trace.peak, held);
  };
  for (std::size_t slot = 0; slot < trace.inputs; ++slot) hold(slot);
  for (const Instruction& instruction : trace.instructions) {
    trace.operations +=
        operations_of(instruction.primitive, trace.slots[instruction.in.front()].size,
                      trace.slots[instruction.out].size);
    hold(instruction.out);
    for (const std::size_t slot : instruction.last_uses)
      held -= is_held[slot] ? trace.slots[slot].size : 0;
  }
}

}  // namespace

double operations_of(const Primitive& primitive, std::size_t operand_size,
                     std::size_t result_size) {
  constexpr double operations_per_multiply_add = 0.2;
  double for_each_result = 1;
  if (const auto* map = std::get_if<Map>(&primitive))
    return 2 * static_cast<double>(map->positions());
  if (const auto* product = std::get_if<Product>(&primitive)) {
    for_each_result += operations_per_multiply_add * static_cast<double>(product->depth);
  } else if (const auto* convolution = std::get_if<Convolution>(&primitive)) {
    for_each_result += operations_per_multiply_add * static_cast<double>(convolution->depth());
  } else if (const auto* pooling = std::get_if<Pooling>(&primitive)) {
    for_each_result = static_cast<double>(pooling->y.taps * pooling->x.taps);
  }
  return static_cast<double>(operand_size) + (for_each_result * static_cast<double>(result_size));
}

Trace record_trace(const TracedFunction& function, std::span<const Shape> shapes,
                   const TensorDevice& host, std::size_t most_instructions) {
  const auto tracer = std::make_shared<Tracer>(Internals::backend(host), most_instructions);
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) {
    inputs.push_back(Internals::tensor(shape, tracer->allocate(checked_size(shape))));
  }
  for (const Tensor& output : function(inputs)) {
    tracer->trace.outputs.push_back({output.shape(), tracer->slot_of(Internals::storage(output))});
  }
  Trace trace = std::move(tracer->trace);
  trace.inputs = shapes.size();
  fuse(trace);
  find_last_uses(trace);
  measure(trace);
  return trace;
}

}  // namespace firth::ml
