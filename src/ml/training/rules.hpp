// The derivative of each primitive, in tensor operations. Every operator comes down to primitives,
// so these are all the rules that there are, and they serve every back end.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "ml/tensor/operations.hpp"

namespace firth::ml {

/// One use of a primitive. Each tensor has one axis.
struct Application {
  std::array<Tensor, operand::count> in;
  Tensor out;
  Tensor gradient;  ///< Of `out`.
};

/// What one use adds to the gradient of an operand. With no `values`, that is nothing.
struct Contribution {
  Tensor values{};

  /// It broadcasts to `values`, and multiplies them in the same pass that adds them.
  Tensor factor{};

  /// Where in the operand the values belong, unless that is all of it in order.
  std::optional<StridedView> view{};
};

/// For operand number `position`. Products and convolutions must not have been fused yet.
[[nodiscard]] Contribution contribution_to(std::size_t position, const Primitive& primitive,
                                           const Application& application);

}  // namespace firth::ml
