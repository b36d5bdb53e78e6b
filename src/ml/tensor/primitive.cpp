#include "ml/tensor/primitive.hpp"

#include <algorithm>

namespace firth::ml {

void Map::simplify() noexcept {
  const std::array walks = {&in[0], &in[1], &in[2], &out};
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::size_t size = sizes[axis];
    if (size == 1) continue;
    const auto runs_on = [&](const Walk* walk) {
      return walk->strides[kept - 1] == walk->strides[axis] * static_cast<std::ptrdiff_t>(size);
    };
    if (kept > 0 && std::all_of(walks.begin(), walks.end(), runs_on)) {
      sizes[kept - 1] *= size;
    } else {
      sizes[kept++] = size;
    }
    for (Walk* walk : walks) walk->strides[kept - 1] = walk->strides[axis];
  }
  for (std::size_t axis = kept; axis < max_rank; ++axis) {
    sizes[axis] = 1;
    for (Walk* walk : walks) walk->strides[axis] = 0;
  }
  rank = std::max<std::size_t>(kept, 1);
}

bool Map::is_dense(const Walk& walk) const noexcept {
  std::ptrdiff_t stride = 1;
  for (std::size_t axis = rank; axis-- > 0;) {
    if (sizes[axis] > 1 && walk.strides[axis] != stride) return false;
    stride *= static_cast<std::ptrdiff_t>(sizes[axis]);
  }
  return walk.offset == 0;
}

std::size_t Map::transposed_axis() const noexcept {
  const bool is_plain =
      combination == Combination::copy && activation.kind == Activation::Kind::identity;
  if (!is_plain || out.strides[rank - 1] != 1 || in[0].strides[rank - 1] == 1) return rank;
  const std::span strides = std::span(in[0].strides).first(rank);
  return static_cast<std::size_t>(std::find(strides.begin(), strides.end(), 1) - strides.begin());
}

Walk dense_walk(const Shape& shape, std::size_t rank) noexcept {
  Walk walk;
  std::ptrdiff_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    walk.strides[rank - shape.size() + axis] = shape[axis] == 1 ? 0 : stride;
    stride *= static_cast<std::ptrdiff_t>(shape[axis]);
  }
  return walk;
}

Map map_over(const Shape& shape) noexcept {
  Map map{.rank = shape.size(), .out = dense_walk(shape, shape.size())};
  std::copy(shape.begin(), shape.end(), map.sizes.begin());
  return map;
}

}  // namespace firth::ml
