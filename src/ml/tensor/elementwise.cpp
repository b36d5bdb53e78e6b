// Operations on one value at a time.
#include <fmt/core.h>

#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml {

Backend& backend_of(std::span<const Tensor> operands) {
  Backend* chosen = Internals::storage(operands.front()).backend.get();
  for (const Tensor& operand : operands) {
    if (!operand) continue;
    Backend* backend = Internals::storage(operand).backend.get();
    if (backend == chosen || chosen->takes_operands_of(*backend)) continue;
    if (!backend->takes_operands_of(*chosen)) {
      throw InvalidArgument(
          fmt::format("these tensors were made with different TensorDevices: {} and {}",
                      chosen->name(), backend->name()));
    }
    chosen = backend;
  }
  return *chosen;
}

Tensor compute(const Primitive& primitive, std::initializer_list<Tensor> operands, Shape shape) {
  Backend& backend = backend_of(operands);
  StoragePointer out = backend.allocate(checked_size(shape));
  Operands storages{};
  for (std::size_t i = 0; const Tensor& operand : operands) {
    storages[i++] = operand ? &Internals::storage(operand) : nullptr;
  }
  if (out->size > 0) backend.run(primitive, storages, *out);
  return Internals::tensor(std::move(shape), std::move(out));
}

Tensor combine(Combination combination, std::initializer_list<Tensor> operands,
               Activation activation) {
  Shape shape;
  for (const Tensor& operand : operands) {
    std::ignore = Internals::storage(operand);
    shape = broadcast(shape, operand.shape());
  }
  std::ignore = checked_size(shape);
  Map map = map_over(shape);
  map.combination = combination;
  map.activation = activation;
  for (std::size_t i = 0; const Tensor& operand : operands) {
    map.in[i++] = dense_view(operand.shape(), shape.size());
  }
  map.simplify();
  return compute(map, operands, std::move(shape));
}

}  // namespace firth::ml

namespace firth {

Tensor activate(const Tensor& x, Activation activation) {
  return ml::combine(ml::Combination::copy, {x}, activation);
}

Tensor operator+(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::add, {a, b});
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::subtract, {a, b});
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::multiply, {a, b});
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::divide, {a, b});
}

Tensor power(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::power, {a, b});
}

Tensor minimum(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::minimum, {a, b});
}

Tensor maximum(const Tensor& a, const Tensor& b) {
  return ml::combine(ml::Combination::maximum, {a, b});
}

Tensor scalar(const TensorDevice& device, float value) {
  return {device, ArrayView{{}, {&value, 1}}};
}

}  // namespace firth
