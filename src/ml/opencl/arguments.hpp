// The structs that the kernels take, made from primitives. Sizes are within `max_values`.
#pragma once

#include <array>
#include <cstdint>

#include "ml/tensor/primitive.hpp"

namespace firth::ml::opencl {

[[nodiscard]] constexpr std::uint32_t as_uint(std::size_t value) noexcept {
  return static_cast<std::uint32_t>(value);
}

template <class Value>
[[nodiscard]] constexpr std::int32_t as_int(Value value) noexcept {
  return static_cast<std::int32_t>(value);
}

/// Activation in values.cl.
struct ActivationArgument {
  explicit ActivationArgument(Activation activation) noexcept
      : kind(as_int(activation.kind)), a(activation.a), b(activation.b) {}

  std::int32_t kind;
  float a;
  float b;
};

/// Views in views.cl.
struct ViewsArgument {
  explicit ViewsArgument(const Map& map) noexcept : rank(as_uint(map.rank)) {
    const std::array views = {&map.in[0], &map.in[1], &map.in[2], &map.out};
    for (std::size_t i = 0; i < views.size(); ++i) {
      offsets[i] = as_int(views[i]->offset);
      for (std::size_t axis = 0; axis < map.rank; ++axis) {
        sizes[map.rank - 1 - axis] = as_uint(map.sizes[axis]);
        strides[map.rank - 1 - axis][i] = as_int(views[i]->strides[axis]);
      }
    }
  }

  std::uint32_t rank;
  std::array<std::uint32_t, max_rank> sizes{};
  std::array<std::int32_t, 4> offsets{};
  std::array<std::array<std::int32_t, 4>, max_rank> strides{};
};

/// WindowAxis in problem.cl.
struct WindowAxisArgument {
  explicit WindowAxisArgument(const WindowAxis& window = {}) noexcept
      : numbers{as_int(window.input),  as_int(window.output),   as_int(window.taps),
                as_int(window.stride), as_int(window.dilation), as_int(window.pad_before)} {}

  std::array<std::int32_t, 6> numbers;
};

/// Indexing in integers.cl.
struct IndexingArgument {
  explicit IndexingArgument(const Indexing& indexing) noexcept
      : numbers{as_uint(indexing.shape.outer), as_uint(indexing.shape.length),
                as_uint(indexing.shape.inner), as_uint(indexing.count),
                indexing.has_index_per_value ? 1U : 0U} {}

  std::array<std::uint32_t, 5> numbers;
};

/// Fault in integers.cl.
struct IntegerFault {
  std::int32_t combination = 0;
  std::int32_t unused = 0;
  std::int64_t a = 0;
  std::int64_t b = 0;
};

/// Problem in problem.cl.
struct ProblemArgument {
  explicit ProblemArgument(const Product& product) noexcept
      : rows(as_uint(product.rows)),
        depth(as_uint(product.depth)),
        columns(as_uint(product.columns)),
        a_layer_stride(product.input_is_stacked ? rows * depth : 0),
        b_layer_stride(product.weights_are_stacked ? depth * columns : 0),
        layers(as_uint(product.stack)),
        activation(product.activation) {}

  explicit ProblemArgument(const Convolution& convolution) noexcept
      : rows(as_uint(convolution.outputs)),
        depth(as_uint(convolution.depth())),
        columns(as_uint(convolution.images * convolution.pixels())),
        a_layer_stride(rows * depth),
        b_layer_stride(as_uint(convolution.inputs * convolution.y.input * convolution.x.input)),
        layers(as_uint(convolution.groups)),
        y(convolution.y),
        x(convolution.x),
        activation(convolution.activation) {}

  std::uint32_t rows;
  std::uint32_t depth;
  std::uint32_t columns;
  std::uint32_t a_layer_stride;
  std::uint32_t b_layer_stride;
  std::uint32_t layers;
  WindowAxisArgument y;
  WindowAxisArgument x;
  ActivationArgument activation;
};

}  // namespace firth::ml::opencl
