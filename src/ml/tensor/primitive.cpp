#include "ml/tensor/primitive.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace firth::ml {

void Map::simplify() noexcept {
  const std::array views = {&in[0], &in[1], &in[2], &out};
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::size_t size = sizes[axis];
    if (size == 1) continue;
    const auto continues = [&](const StridedView* view) {
      return view->strides[kept - 1] == view->strides[axis] * static_cast<std::ptrdiff_t>(size);
    };
    if (kept > 0 && std::all_of(views.begin(), views.end(), continues)) {
      sizes[kept - 1] *= size;
    } else {
      sizes[kept++] = size;
    }
    for (StridedView* view : views) view->strides[kept - 1] = view->strides[axis];
  }
  for (std::size_t axis = kept; axis < max_rank; ++axis) {
    sizes[axis] = 1;
    for (StridedView* view : views) view->strides[axis] = 0;
  }
  rank = std::max<std::size_t>(kept, 1);
}

bool Map::is_dense(const StridedView& view) const noexcept {
  std::ptrdiff_t stride = 1;
  for (std::size_t axis = rank; axis-- > 0;) {
    if (sizes[axis] > 1 && view.strides[axis] != stride) return false;
    stride *= static_cast<std::ptrdiff_t>(sizes[axis]);
  }
  return view.offset == 0;
}

std::size_t Map::transposed_axis() const noexcept {
  const bool is_plain =
      combination == Combination::copy && activation.kind == Activation::Kind::identity;
  if (!is_plain || out.strides[rank - 1] != 1 || in[0].strides[rank - 1] == 1) return rank;
  const std::span strides = std::span(in[0].strides).first(rank);
  return static_cast<std::size_t>(std::find(strides.begin(), strides.end(), 1) - strides.begin());
}

void throw_integer_fault(Combination combination, std::int64_t a, std::int64_t b) {
  if (combination == Combination::index) {
    throw InvalidArgument(fmt::format("the index {} is outside an axis of length {}", a, b));
  }
  throw InvalidArgument(fmt::format("the integer {} cannot be divided by {}", a, b));
}

Activation* activation_of(Primitive& primitive) noexcept {
  if (auto* map = std::get_if<Map>(&primitive)) return &map->activation;
  if (auto* product = std::get_if<Product>(&primitive)) return &product->activation;
  if (auto* convolution = std::get_if<Convolution>(&primitive)) return &convolution->activation;
  return nullptr;
}

StridedView dense_view(const Shape& shape, std::size_t rank) noexcept {
  StridedView view;
  std::ptrdiff_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    view.strides[rank - shape.size() + axis] = shape[axis] == 1 ? 0 : stride;
    stride *= static_cast<std::ptrdiff_t>(shape[axis]);
  }
  return view;
}

Map map_over(const Shape& shape) noexcept {
  Map map{.rank = shape.size(), .out = dense_view(shape, shape.size())};
  std::copy(shape.begin(), shape.end(), map.sizes.begin());
  return map;
}

}  // namespace firth::ml
