// Operations that move values and change none.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml {
namespace {

// A copy, for values of either precision.
Primitive copy_of(const Map& map, ElementType type) {
  if (precision_of(type) == Precision::int64) return IntegerMap{map, type};
  return map;
}

}  // namespace

Tensor strided_copy(const Tensor& x, const StridedView& view, Shape shape) {
  const std::size_t size = checked_size(shape);
  Map map = map_over(shape);
  map.in[0] = view;
  map.simplify();
  if (size == x.size() && map.is_dense(map.in[0])) return unchanged(x).reshape(std::move(shape));
  return compute(copy_of(map, x.type()), {x}, std::move(shape), x.type());
}

Tensor unchanged(const Tensor& x) {
  const Allocation& allocation = Internals::storage(x).allocation;
  return allocation.capacity == 0 && !allocation.buffer.empty() ? activate(x, {}) : x;
}

Tensor expand(const Tensor& x, const Shape& shape) {
  std::ignore = checked_size(shape);
  if (broadcast(x.shape(), shape) != shape) {
    throw InvalidArgument(fmt::format("the shape {} does not broadcast to {}",
                                      shape_text(x.shape()), shape_text(shape)));
  }
  return strided_copy(x, dense_view(x.shape(), shape.size()), shape);
}

Tensor move_axis(const Tensor& x, std::size_t from, std::size_t to) {
  std::vector<int> order = axes_from(0, x.shape().size());
  order.erase(order.begin() + static_cast<std::ptrdiff_t>(from));
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), static_cast<int>(from));
  return permute(x, order);
}

std::vector<AxisRange> whole(const Shape& shape) {
  std::vector<AxisRange> ranges;
  for (const std::size_t length : shape) ranges.push_back({0, length});
  return ranges;
}

Tensor cut(const Tensor& x, std::span<const AxisRange> ranges) {
  StridedView from = dense_view(x.shape(), ranges.size());
  Shape shape;
  for (const AxisRange& range : ranges) {
    std::ptrdiff_t& stride = from.strides[shape.size()];
    from.offset += static_cast<std::ptrdiff_t>(range.first) * stride;
    stride *= range.count > 1 ? range.step : 0;
    shape.push_back(range.count);
  }
  return strided_copy(x, from, std::move(shape));
}

Tensor cut(const Tensor& x, std::size_t axis, AxisRange range) {
  std::vector<AxisRange> ranges = whole(x.shape());
  ranges[axis] = range;
  return cut(x, ranges);
}

Tensor checked_indices(const Tensor& indices, std::size_t length) {
  if (!holds_integers(indices)) {
    throw InvalidArgument(
        fmt::format("indices must be integers, and are {}", element_type_name(indices.type())));
  }
  if (length == 0 && indices.size() > 0)
    throw InvalidArgument("there is nothing to index in an empty axis");
  const Tensor wide = cast(indices, ElementType::int64);
  return combine(Combination::index, {wide, scalar_like(wide, static_cast<double>(length))});
}

Tensor take(const Tensor& x, std::size_t axis, const Tensor& indices, const Tensor& filler) {
  Shape shape = x.shape();
  const auto place = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  shape.insert(place, indices.shape().begin(), indices.shape().end());
  if (filler) std::ignore = common_type(std::array{x, filler});
  if (x.size() == 0 && filler) return expand(filler.reshape({}), shape);
  return compute(Gather{{split_at(x.shape(), axis, axis + 1), indices.size()}},
                 {x, indices, filler}, std::move(shape), x.type());
}

Tensor take_along(const Tensor& x, std::size_t axis, const Tensor& indices) {
  const Indexing indexing{split_at(x.shape(), axis, axis + 1), indices.shape()[axis], true};
  return compute(Gather{indexing}, {x, indices}, indices.shape(), x.type());
}

}  // namespace firth::ml

namespace firth {

Tensor permute(const Tensor& x, const std::vector<int>& order) {
  const std::size_t rank = x.shape().size();
  if (order.size() != rank) {
    throw InvalidArgument(fmt::format("an order of {} axes does not fit the shape {}", order.size(),
                                      ml::shape_text(x.shape())));
  }
  std::ignore = ml::axis_set(order, rank);
  const ml::StridedView dense = ml::dense_view(x.shape(), rank);
  ml::StridedView from;
  Shape shape;
  for (const int axis : order) {
    from.strides[shape.size()] = dense.strides[ml::axis_of(axis, rank)];
    shape.push_back(x.shape()[ml::axis_of(axis, rank)]);
  }
  return ml::strided_copy(x, from, std::move(shape));
}

Tensor transpose(const Tensor& x) {
  std::vector<int> order = ml::axes_from(0, x.shape().size());
  const std::size_t rows = ml::axis_of(-2, order.size());
  std::swap(order[rows], order[rows + 1]);
  return permute(x, order);
}

Tensor slice(const Tensor& x, int axis, std::size_t first, std::size_t count) {
  std::vector<ml::AxisRange> ranges = ml::whole(x.shape());
  ml::AxisRange& range = ranges[ml::axis_of(axis, ranges.size())];
  if (first > range.count || count > range.count - first) {
    throw InvalidArgument(fmt::format("{} positions from {} do not lie within axis {} of {}", count,
                                      first, axis, ml::shape_text(x.shape())));
  }
  range = {first, count};
  return ml::cut(x, ranges);
}

Tensor concatenate(std::span<const Tensor> parts, int axis) {
  if (parts.empty()) throw InvalidArgument("there are no tensors to concatenate");
  Shape shape = parts.front().shape();
  const std::size_t along = ml::axis_of(axis, shape.size());
  const ElementType type = ml::common_type(parts);
  std::size_t length = 0;
  for (const Tensor& part : parts) {
    if (part.shape().size() == shape.size()) shape[along] = part.shape()[along];
    if (part.shape() != shape) {
      throw InvalidArgument(fmt::format("the shapes {} and {} differ in more than axis {}",
                                        ml::shape_text(parts.front().shape()),
                                        ml::shape_text(part.shape()), along));
    }
    length += shape[along];
  }
  shape[along] = length;

  ml::Backend& backend = ml::backend_of(parts);
  ml::StoragePointer out = backend.allocate(ml::checked_size(shape), ml::precision_of(type));
  ml::StridedView to = ml::dense_view(shape, shape.size());
  for (const Tensor& part : parts) {
    ml::Map map = ml::map_over(part.shape());
    map.in[0] = std::exchange(map.out, to);
    map.simplify();
    if (part.size() > 0) backend.run(ml::copy_of(map, type), {&ml::Internals::storage(part)}, *out);
    to.offset += static_cast<std::ptrdiff_t>(part.shape()[along]) * to.strides[along];
  }
  return ml::Internals::tensor(std::move(shape), std::move(out), type);
}

}  // namespace firth
