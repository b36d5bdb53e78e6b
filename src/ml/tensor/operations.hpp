// The tensor operations that only firth's own code uses, beside those in firth/tensor.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "firth/tensor.hpp"
#include "ml/tensor/backend.hpp"

namespace firth::ml {

/// The back end that can use all of `operands`, less any that are left out, which the first is not.
[[nodiscard]] Backend& backend_of(std::span<const Tensor> operands);

/// The result, of `shape`, of one primitive. An empty result is not computed.
[[nodiscard]] Tensor compute(const Primitive& primitive, std::initializer_list<Tensor> operands,
                             Shape shape);

/// Value by value, with broadcasting.
[[nodiscard]] Tensor combine(Combination combination, std::initializer_list<Tensor> operands,
                             Activation activation = {});

/// `x` as the result of an operation that changes nothing. It is copied only if it is in a buffer
/// of the caller's, who may fill that again.
[[nodiscard]] Tensor unchanged(const Tensor& x);

/// `x` broadcast to `shape`.
[[nodiscard]] Tensor expand(const Tensor& x, const Shape& shape);

/// `count` positions along one axis, all of which exist.
struct AxisRange {
  std::size_t first = 0;
  std::size_t count = 0;
  std::ptrdiff_t step = 1;
};

/// Each whole axis of `shape`.
[[nodiscard]] std::vector<AxisRange> whole(const Shape& shape);

/// `ranges` has one for each axis.
[[nodiscard]] Tensor cut(const Tensor& x, std::span<const AxisRange> ranges);

/// The positions `indices` along `axis`. A negative index gives `filler`, which has one value.
[[nodiscard]] Tensor take(const Tensor& x, std::size_t axis, std::span<const std::int32_t> indices,
                          const Tensor& filler = {});

/// A value for each channel of `x`, in a shape that broadcasts to it. `what` is for messages.
[[nodiscard]] Tensor per_channel(const Tensor& values, const Tensor& x, const char* what);

}  // namespace firth::ml
