#include "ml/model/tracer.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::ml {

std::size_t Tracer::slot_of(Storage& storage) {
  if (storage.backend.get() == this) return results_.at(&storage);
  const auto [entry, is_new] = constants_.emplace(&storage, trace.slots.size());
  if (is_new) trace.slots.push_back({storage.size, storage.shared_from_this(), storage.precision});
  return entry->second;
}

StoragePointer Tracer::storage_for(std::size_t slot) {
  const Slot& found = trace.slots[slot];
  if (found.constant) return found.constant;
  auto storage =
      std::make_shared<Storage>(shared_from_this(), found.size, found.precision, Allocation());
  results_[storage.get()] = slot;
  return storage;
}

Tensor Tracer::tensor_of(std::size_t slot) {
  const bool is_integer = trace.slots[slot].precision == Precision::int64;
  return Internals::tensor({trace.slots[slot].size}, storage_for(slot),
                           is_integer ? ElementType::int64 : ElementType::float32);
}

StoragePointer Tracer::allocate(std::size_t count, Precision precision) {
  trace.slots.push_back({count, nullptr, precision});
  return storage_for(trace.slots.size() - 1);
}

void Tracer::download(const Storage& /*from*/, std::span<std::byte> /*to*/) {
  throw InvalidArgument("values that depend on the model's input are not known beforehand");
}

void Tracer::run(const Primitive& primitive, const Operands& operands, Storage& out) {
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

}  // namespace firth::ml
