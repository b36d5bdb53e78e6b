#include "ml/native/native_backend.hpp"

#include <algorithm>
#include <utility>

namespace firth::ml::native {
namespace {

// Null unless packing is worth a second copy of the weights.
const float* packed_weights_of(const Product& product, Storage& weights) {
  constexpr std::size_t most_values = 1 << 24;
  if (product.weights_are_stacked || product.columns < 4 * widest_vector ||
      weights.size > most_values) {
    return nullptr;
  }
  std::call_once(weights.packed.is_made, [&] {
    weights.packed.values = pack_weights(product, weights.values());
    weights.packed.columns = product.columns;
  });
  return weights.packed.columns == product.columns ? weights.packed.values.as<float>() : nullptr;
}

}  // namespace

NativeBackend::NativeBackend(std::shared_ptr<schedule::Executor> executor, std::size_t idle_limit)
    : Backend(idle_limit),
      executor_(std::move(executor)),
      context_(executor_->host(), cancellation_check()) {}

Allocation NativeBackend::make_allocation(std::size_t capacity) {
  return {.host = AlignedBuffer((capacity + widest_vector) * sizeof(float)), .capacity = capacity};
}

StoragePointer NativeBackend::upload(std::span<const float> values) {
  StoragePointer storage = allocate(values.size());
  std::copy(values.begin(), values.end(), storage->values());
  return storage;
}

void NativeBackend::download(const Storage& from, std::span<float> to) {
  std::copy_n(from.values(), to.size(), to.begin());
}

void NativeBackend::run(const Primitive& primitive, const Operands& operands, Storage& out) {
  Inputs in{};
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (operands[i] != nullptr) in[i] = operands[i]->values();
  }
  const std::scoped_lock lock(mutex_);
  // Only a model's constants live on another back end.
  const auto* product = std::get_if<Product>(&primitive);
  if (product != nullptr && operands[operand::weights]->backend.get() != this) {
    if (const float* packed = packed_weights_of(*product, *operands[operand::weights])) {
      in[operand::weights] = packed;
      perform_with_packed_weights(context_, *product, in, out.values());
      return;
    }
  }
  std::visit([&](const auto& each) { perform(context_, each, in, out.values()); }, primitive);
}

}  // namespace firth::ml::native
