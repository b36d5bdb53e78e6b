#include "ml/native/native_backend.hpp"

#include <algorithm>
#include <utility>

namespace firth::ml::native {
namespace {

Shape weights_shape(const Product& product) {
  return {product.depth, product.columns};
}

Shape weights_shape(const Convolution& convolution) {
  return {convolution.groups, convolution.outputs, convolution.depth()};
}

// Null unless packing is worth a second copy of the weights.
template <class Each>
const float* packed_weights_of(const Each& primitive, Storage& weights) {
  constexpr std::size_t most_values = 1 << 24;
  if (!can_use_packed_weights(primitive) || weights.size > most_values) return nullptr;
  std::call_once(weights.packed.is_made, [&] {
    pack_weights(primitive, weights.values(), weights.packed.values);
    weights.packed.shape = weights_shape(primitive);
  });
  return weights.packed.shape == weights_shape(primitive) ? weights.packed.values.as<float>()
                                                          : nullptr;
}

}  // namespace

NativeBackend::NativeBackend(std::shared_ptr<schedule::Executor> executor, std::size_t idle_limit)
    : Backend(idle_limit),
      executor_(std::move(executor)),
      context_(executor_->host(), cancellation_check()) {}

Allocation NativeBackend::make_allocation(std::size_t capacity) {
  return {.host = AlignedBuffer((capacity + widest_vector) * sizeof(float)), .capacity = capacity};
}

StoragePointer NativeBackend::upload(std::span<const std::byte> values, Precision precision) {
  StoragePointer storage = allocate(values.size() / sizeof(float) / width_of(precision), precision);
  std::ranges::copy(values, storage->host_bytes().begin());
  return storage;
}

void NativeBackend::download(const Storage& from, std::span<std::byte> to) {
  std::ranges::copy(from.host_bytes().first(to.size()), to.begin());
}

template <class Each>
void NativeBackend::perform_on(const Each& primitive, const Operands& operands, Storage& out) {
  if constexpr (requires { perform(context_, primitive, operands, out); }) {
    perform(context_, primitive, operands, out);
  } else {
    Inputs in{};
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (operands[i] != nullptr) in[i] = operands[i]->values();
    }
    if constexpr (requires { can_use_packed_weights(primitive); }) {
      // Only a model's constants live on another back end.
      Storage& weights = *operands[operand::weights];
      if (const float* packed =
              weights.backend.get() == this ? nullptr : packed_weights_of(primitive, weights)) {
        in[operand::weights] = packed;
        perform_with_packed_weights(context_, primitive, in, out.values());
        return;
      }
    }
    perform(context_, primitive, in, out.values());
  }
}

void NativeBackend::run(const Primitive& primitive, const Operands& operands, Storage& out) {
  const std::scoped_lock lock(mutex_);
  std::visit([&](const auto& each) { perform_on(each, operands, out); }, primitive);
}

}  // namespace firth::ml::native
