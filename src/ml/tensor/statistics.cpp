// Reductions and normalisations.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml {
namespace {

float empty_result(Reduction reduction) {
  using Limits = std::numeric_limits<float>;
  if (reduction == Reduction::sum) return 0;
  if (reduction == Reduction::mean) return Limits::quiet_NaN();
  return reduction == Reduction::min ? Limits::infinity() : -Limits::infinity();
}

Tensor normalize_rows(const Tensor& x, Normalization::Kind kind, std::size_t first_axis,
                      float epsilon) {
  const AxisSplit rows = split_at(x.shape(), first_axis, x.shape().size());
  return compute(Normalization{kind, rows.outer, rows.length, epsilon}, {x}, x.shape());
}

Tensor normalize_along(const Tensor& x, Normalization::Kind kind, int axis) {
  const std::size_t along = axis_of(axis, x.shape().size());
  const auto [outer, length, inner] = split_at(x.shape(), along, along + 1);
  const Tensor rows = transpose(x.reshape({outer, length, inner}));
  return transpose(normalize_rows(rows, kind, 2, 0)).reshape(x.shape());
}

// Reduces neighbouring axes in one pass, the last ones first. `factor` may be left out.
Tensor reduce_floats(const Tensor& x, Reduction reduction, const std::vector<bool>& reduced,
                     Tensor factor) {
  Tensor result = x;
  for (std::size_t last = reduced.size(); last > 0;) {
    std::size_t first = last;
    while (first > 0 && reduced[first - 1]) --first;
    if (first == last) {
      --last;
      continue;
    }
    Shape shape = result.shape();
    const AxisSplit split = split_at(shape, first, last);
    std::fill(shape.begin() + static_cast<std::ptrdiff_t>(first),
              shape.begin() + static_cast<std::ptrdiff_t>(last), 1);
    if (split.length == 0) {
      result = expand(scalar(x.device(), empty_result(reduction)), shape);
    } else if (split.length > 1) {
      result = compute(Reduce{reduction, split}, {result, std::exchange(factor, {})}, shape);
    }
    last = first;
  }
  return result;
}

Tensor reduce_integers(const Tensor& x, Reduction reduction, const std::vector<int>& axes) {
  if (reduction == Reduction::min || reduction == Reduction::max) {
    using Limits = std::numeric_limits<std::int64_t>;
    const bool is_min = reduction == Reduction::min;
    const std::int64_t limit = is_min ? Limits::max() : Limits::min();
    const Tensor if_empty(x.device(), IntegerArrayView{{}, {&limit, 1}}, ElementType::int64);
    return reduce_by_halves(x, is_min ? Combination::minimum : Combination::maximum, axes,
                            cast(if_empty, x.type()));
  }
  Tensor sum = reduce_by_halves(x, Combination::add, axes, scalar_like(x, 0));
  if (reduction == Reduction::sum || x.size() == 0) return sum;
  const std::size_t count = x.size() / sum.size();
  const Tensor wide = cast(sum, ElementType::int64);
  return cast(wide / scalar_like(wide, static_cast<double>(count)), x.type());
}

}  // namespace

Tensor reduce_keeping_axes(const Tensor& x, Reduction reduction, const std::vector<int>& axes) {
  if (holds_integers(x)) return reduce_integers(x, reduction, axes);
  return unchanged(reduce_floats(x, reduction, axis_set(axes, x.shape().size()), {}));
}

Tensor reduce_by_halves(const Tensor& x, Combination combination, const std::vector<int>& axes,
                        const Tensor& if_empty) {
  std::ignore = axis_set(axes, x.shape().size());
  Tensor result = x;
  for (const int axis : axes) {
    const std::size_t along = axis_of(axis, x.shape().size());
    if (result.shape()[along] == 0)
      result = expand(if_empty, with_length(result.shape(), along, 1));
    while (result.shape()[along] > 1) {
      const std::size_t length = result.shape()[along];
      const std::size_t half = length / 2;
      const Tensor pairs =
          combine(combination, {slice(result, axis, 0, half), slice(result, axis, half, half)});
      result = length % 2 == 0
                   ? pairs
                   : concatenate(std::array{pairs, slice(result, axis, length - 1, 1)}, axis);
    }
  }
  return result;
}

Tensor sum_of_products(const Tensor& a, const Tensor& b, const std::vector<int>& axes) {
  const std::vector<bool> reduced = axis_set(axes, a.shape().size());
  const bool can_fuse =
      b.size() == a.size() && !reduced.empty() && reduced.back() && a.shape().back() > 1;
  return can_fuse ? reduce_floats(a, Reduction::sum, reduced, b)
                  : reduce_floats(a * b, Reduction::sum, reduced, {});
}

Tensor position_of_extreme(const Tensor& x, Reduction reduction, std::size_t axis, Tie tie) {
  constexpr std::size_t exact_in_float32 = 1 << 24;
  const std::size_t length = x.shape()[axis];
  if (length == 0) throw InvalidArgument("an empty axis has no minimum or maximum");
  const std::vector<int> axes = {static_cast<int>(axis)};
  Tensor is_extreme = equal(x, reduce_keeping_axes(x, reduction, axes));
  if (!holds_integers(x)) is_extreme = choose(equal(x, x), is_extreme, scalar_like(is_extreme, 1));

  // Reducing float32 takes far fewer passes than reducing integers.
  Tensor positions =
      counting(x.device(), length).reshape(with_length(Shape(x.shape().size(), 1), axis, length));
  if (length <= exact_in_float32) positions = cast(positions, ElementType::float32);
  const Tensor loser = scalar_like(positions, tie == Tie::first ? static_cast<double>(length) : 0);
  return cast(reduce_keeping_axes(choose(is_extreme, positions, loser),
                                  tie == Tie::first ? Reduction::min : Reduction::max, axes),
              ElementType::int64);
}

Moments moments(const Tensor& x, std::size_t first_axis) {
  const AxisSplit rows = split_at(x.shape(), first_axis, x.shape().size());
  if (rows.length == 0) throw InvalidArgument("an empty axis has no mean");
  Shape shape = x.shape();
  std::fill(shape.begin() + static_cast<std::ptrdiff_t>(first_axis), shape.end(), 1);
  const Tensor both = compute(Normalization{Normalization::Kind::moments, rows.outer, rows.length},
                              {x}, {rows.outer, 2});
  return {slice(both, 1, 0, 1).reshape(shape), slice(both, 1, 1, 1).reshape(shape)};
}

// A channel's variance is the mean of those within its rows, plus the variance of their means.
Moments channel_moments(const Tensor& x) {
  const AxisSplit split = split_at(x.shape(), axis_of(1, x.shape().size()), 2);
  const Moments rows = moments(x.reshape({split.outer, split.length, split.inner}), 2);
  const Tensor mean = reduce_keeping_axes(rows.mean, Reduction::mean, {0});
  const Tensor offsets = rows.mean - mean;
  const Tensor variance =
      reduce(multiply_add(offsets, offsets, rows.variance), Reduction::mean, {0});
  return {mean.reshape({split.length}), variance.reshape({split.length})};
}

Tensor per_channel(const Tensor& values, const Tensor& x, const char* what) {
  const std::size_t channels = x.shape()[axis_of(1, x.shape().size())];
  if (values.shape() != Shape{channels}) {
    throw InvalidArgument(fmt::format("the {} has the shape {}, and there are {} channels", what,
                                      shape_text(values.shape()), channels));
  }
  Shape shape(x.shape().size() - 1, 1);
  shape.front() = channels;
  return values.reshape(std::move(shape));
}

}  // namespace firth::ml

namespace firth {

Tensor reduce(const Tensor& x, Reduction reduction, const std::vector<int>& axes) {
  const std::vector<bool> reduced = ml::axis_set(axes, x.shape().size());
  Shape shape;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis]) shape.push_back(x.shape()[axis]);
  }
  return ml::reduce_keeping_axes(x, reduction, axes).reshape(std::move(shape));
}

// It comes down to one multiplication and one addition, which a convolution before it can absorb.
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const NormOptions& options) {
  const auto channels_of = [&](const Tensor& values, const char* what, float otherwise) {
    return values ? ml::per_channel(values, x, what) : scalar(x.device(), otherwise);
  };
  const Tensor deviation =
      ml::combine(ml::Combination::add,
                  {ml::per_channel(variance, x, "variance"), scalar(x.device(), options.epsilon)},
                  {Activation::Kind::sqrt});
  const Tensor factor = channels_of(options.scale, "scale", 1) / deviation;
  const Tensor shift =
      channels_of(options.bias, "bias", 0) - (ml::per_channel(mean, x, "mean") * factor);
  return ml::combine(ml::Combination::multiply_add, {x, factor, shift});
}

Tensor layer_norm(const Tensor& x, int first_axis, const NormOptions& options) {
  for (const Tensor* each : {&options.scale, &options.bias}) {
    if (ml::broadcast(each->shape(), x.shape()) == x.shape()) continue;
    throw InvalidArgument(fmt::format("a scale or bias of shape {} does not broadcast to {}",
                                      ml::shape_text(each->shape()), ml::shape_text(x.shape())));
  }
  Tensor standard = ml::normalize_rows(x, ml::Normalization::Kind::standardize,
                                       ml::axis_of(first_axis, x.shape().size()), options.epsilon);
  if (options.scale && options.bias) {
    return ml::combine(ml::Combination::multiply_add, {standard, options.scale, options.bias});
  }
  if (options.scale) return standard * options.scale;
  return options.bias ? standard + options.bias : standard;
}

Tensor softmax(const Tensor& x, int axis) {
  return ml::normalize_along(x, ml::Normalization::Kind::softmax, axis);
}

Tensor log_softmax(const Tensor& x, int axis) {
  return ml::normalize_along(x, ml::Normalization::Kind::log_softmax, axis);
}

}  // namespace firth
