#include "ml/native/native_backend.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace firth::ml::native {
namespace {

// Null unless they are worth their memory, which is about that of the weights again.
const float* strips_of(const Product& product, Storage& weights) {
  constexpr std::size_t most_values = 1 << 24;
  if (product.weights_are_stacked || product.columns < 4 * widest_vector ||
      weights.size > most_values) {
    return nullptr;
  }
  std::call_once(weights.strips.is_made, [&] {
    weights.strips.values = in_strips(product, weights.values());
    weights.strips.columns = product.columns;
  });
  return weights.strips.columns == product.columns ? weights.strips.values.as<float>() : nullptr;
}

}  // namespace

NativeBackend::NativeBackend(std::size_t threads, std::size_t idle_limit)
    : Backend(idle_limit), context_(threads) {}

void NativeBackend::use_threads(std::size_t threads) {
  const std::scoped_lock lock(context_mutex_);
  context_.use_threads(threads);
}

std::string NativeBackend::name() const {
  const std::size_t threads = context_.most_threads();
  return fmt::format("cpu ({}, {} thread{})", context_.kernels.target, threads,
                     threads == 1 ? "" : "s");
}

Block NativeBackend::make_block(std::size_t capacity) {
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
  const std::scoped_lock lock(context_mutex_);
  // Only a model's constants live on another back end.
  const auto* product = std::get_if<Product>(&primitive);
  if (product != nullptr && operands[operand::weights]->home.get() != this) {
    if (const float* strips = strips_of(*product, *operands[operand::weights])) {
      in[operand::weights] = strips;
      perform_with_strips(context_, *product, in, out.values());
      return;
    }
  }
  std::visit([&](const auto& each) { perform(context_, each, in, out.values()); }, primitive);
}

}  // namespace firth::ml::native
