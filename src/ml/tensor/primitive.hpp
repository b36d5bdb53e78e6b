// All that a back end must compute. Every tensor operation, and so every ONNX operator, comes down
// to these. Operands are dense, no size is zero, and an output is never one of its own operands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "firth/tensor.hpp"
#include "ml/tensor/shape.hpp"

namespace firth::ml {

/// Of operands a, b and c. A truth value is 1 or 0. opencl/map.cl has them in the same order.
enum class Combination : std::uint8_t {
  copy,
  add,
  subtract,
  multiply,
  divide,
  power,
  minimum,
  maximum,
  prelu,  ///< a, times b where it is negative.
  greater,
  equal,
  multiply_add,
  choose,  ///< b where a is true, else c.
};

[[nodiscard]] constexpr std::size_t operand_count(Combination combination) noexcept {
  if (combination == Combination::copy) return 1;
  return combination < Combination::multiply_add ? 2 : 3;
}

/// Position (i, j, …) is value number offset + i·strides[0] + j·strides[1] + … of an operand.
struct StridedView {
  std::ptrdiff_t offset = 0;
  std::array<std::ptrdiff_t, max_rank> strides{};

  friend bool operator==(const StridedView&, const StridedView&) = default;
};

/// out = activation(combination(a, b, c)) at every position. With suitable views, a copy is also a
/// permutation, a slice, a broadcast or one part of a concatenation.
struct Map {
  Combination combination = Combination::copy;
  Activation activation{};
  std::size_t rank = 0;
  std::array<std::size_t, max_rank> sizes{};
  std::array<StridedView, 3> in{};
  StridedView out{};

  /// Joins axes that every view takes as one, and drops those of length 1, though not the only one.
  void simplify() noexcept;

  [[nodiscard]] std::size_t positions() const noexcept {
    return product_of(std::span(sizes).first(rank));
  }

  /// Whether a view takes values 0, 1, 2, … in turn.
  [[nodiscard]] bool is_dense(const StridedView& view) const noexcept;

  /// If this is a plain copy that reads along one axis and writes along the last: the former.
  /// Otherwise `rank`.
  [[nodiscard]] std::size_t transposed_axis() const noexcept;
};

/// The operands of a Product or a Convolution. The last three are optional, and the result is
/// activation(sum · scale + bias + residual), with a scale and a bias for each channel.
namespace operand {
inline constexpr std::size_t input = 0;
inline constexpr std::size_t weights = 1;
inline constexpr std::size_t scale = 2;
inline constexpr std::size_t bias = 3;
inline constexpr std::size_t residual = 4;
inline constexpr std::size_t count = 5;
}  // namespace operand

/// A stack of matrix products, input (rows × depth) by weights (depth × columns). A channel is a
/// column. An operand that is not stacked is the same matrix for all.
struct Product {
  std::size_t stack = 1;
  std::size_t rows = 0;
  std::size_t depth = 0;
  std::size_t columns = 0;
  bool input_is_stacked = false;
  bool weights_are_stacked = false;
  Activation activation{};
};

/// Along one axis, tap k of output i lies at input position i·stride + k·dilation − pad_before.
struct WindowAxis {
  std::size_t input = 1;
  std::size_t output = 1;
  std::size_t taps = 1;
  std::size_t stride = 1;
  std::size_t dilation = 1;
  std::size_t pad_before = 0;
  std::size_t pad_after = 0;

  [[nodiscard]] std::size_t padded() const noexcept { return pad_before + input + pad_after; }

  friend bool operator==(const WindowAxis&, const WindowAxis&) = default;
};

struct Convolution {
  std::size_t images = 0;
  std::size_t groups = 1;
  std::size_t inputs = 0;   ///< Channels of one group.
  std::size_t outputs = 0;  ///< Likewise.
  WindowAxis y;
  WindowAxis x;
  Activation activation{};

  [[nodiscard]] std::size_t depth() const noexcept { return inputs * y.taps * x.taps; }
  [[nodiscard]] std::size_t pixels() const noexcept { return y.output * x.output; }
};

struct Pooling {
  /// opencl/reduce.cl has them in the same order.
  enum class Kind : std::uint8_t { max, mean, mean_with_padding };

  Kind kind = Kind::max;
  std::size_t planes = 0;
  WindowAxis y;
  WindowAxis x;
};

/// From outer × length × inner to outer × inner.
struct Reduce {
  Reduction reduction = Reduction::sum;
  AxisSplit shape;
};

/// Of each row by its own values.
struct Normalization {
  /// opencl/reduce.cl has them in the same order.
  enum class Kind : std::uint8_t { standardize, softmax, log_softmax };

  Kind kind = Kind::standardize;
  std::size_t rows = 0;
  std::size_t length = 0;
  float epsilon = 0;
};

/// out[o, i, n] = a[o, b[i], n], or c[0] where b[i] is negative. b holds the bits of int32s.
struct Gather {
  AxisSplit shape;  ///< Of a.
  std::size_t indices = 0;
};

using Primitive = std::variant<Map, Product, Convolution, Pooling, Reduce, Normalization, Gather>;

/// The view of a dense tensor of `shape` that is broadcast to `rank` axes.
[[nodiscard]] StridedView dense_view(const Shape& shape, std::size_t rank) noexcept;

/// A Map that writes a dense tensor of `shape`, which is within the limits.
[[nodiscard]] Map map_over(const Shape& shape) noexcept;

}  // namespace firth::ml
