// Reductions and normalisations.
#include <fmt/core.h>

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

}  // namespace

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
  if (axes.empty()) return ml::unchanged(x);
  Tensor result = x;
  // Neighbouring axes go in one pass, the last ones first.
  for (std::size_t last = reduced.size(); last > 0;) {
    std::size_t first = last;
    while (first > 0 && reduced[first - 1]) --first;
    if (first == last) {
      --last;
      continue;
    }
    Shape shape = result.shape();
    const ml::AxisSplit parts = ml::split_at(shape, first, last);
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(first),
                shape.begin() + static_cast<std::ptrdiff_t>(last));
    result = parts.length == 0 ? ml::expand(scalar(x.device(), ml::empty_result(reduction)), shape)
                               : ml::compute(ml::Reduce{reduction, parts}, {result}, shape);
    last = first;
  }
  return result;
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
