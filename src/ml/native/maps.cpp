// Maps of float32.
#include <algorithm>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {
namespace {

void copy_strided(const float* from, std::ptrdiff_t from_stride, float* to,
                  std::ptrdiff_t to_stride, std::size_t count) {
  for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(count); ++i) {
    to[i * to_stride] = from[i * from_stride];
  }
}

// Computes `count` positions along the last axis. `scratch` has room for a slice of each view.
void map_slice(const Kernels& kernels, const Map& map, const Inputs& in, float* out,
               const Offsets& offsets, std::size_t count, float* scratch) {
  std::array<MapInput, 3> slices{};
  for (std::size_t i = 0; i < operand_count(map.combination); ++i, scratch += slice_length) {
    const std::ptrdiff_t stride = map.in[i].strides[map.rank - 1];
    slices[i] = {in[i] + offsets[i], stride != 0};
    if (stride == 0 || stride == 1) continue;
    copy_strided(slices[i].values, stride, scratch, 1, count);
    slices[i].values = scratch;
  }
  const std::ptrdiff_t stride = map.out.strides[map.rank - 1];
  float* const to = stride == 1 ? out + offsets.back() : scratch;
  const bool is_copy = map.combination == Combination::copy && slices[0].varies;
  if (!is_copy) kernels.combine(map.combination, slices, to, count);
  kernels.activate(map.activation, is_copy ? slices[0].values : to, to, count);
  if (stride != 1) copy_strided(to, 1, out + offsets.back(), stride, count);
}

// Square tiles go through the scratch, so that both sides move whole cache lines, and rows that are
// a power of two apart do not push each other out of the cache.
void transpose_tiles(CpuContext& context, const Map& map, std::size_t axis, const float* in,
                     float* out) {
  constexpr std::size_t side = 64;
  const std::size_t last = map.rank - 1;
  Map tiles = map;
  for (const std::size_t each : {axis, last}) {
    tiles.sizes[each] = divide_up(map.sizes[each], side);
    for (StridedView* view : {&tiles.in[0], &tiles.out}) view->strides[each] *= side;
    tiles.in[each == last ? 2 : 1].strides[each] = side;  // The unused views give its corner.
  }
  context.for_each(
      tiles.positions(), 4 * map.positions(), side * side, [&](std::size_t tile, float* held) {
        const auto [from, first_row, first_column, to] = offsets_at(tiles, tile);
        const auto rows = static_cast<std::ptrdiff_t>(std::min(side, map.sizes[axis] - first_row));
        const auto columns =
            static_cast<std::ptrdiff_t>(std::min(side, map.sizes[last] - first_column));
        for (std::ptrdiff_t column = 0; column < columns; ++column) {
          std::copy_n(in + from + (column * map.in[0].strides[last]), rows, held + (column * side));
        }
        for (std::ptrdiff_t row = 0; row < rows; ++row) {
          copy_strided(held + row, side, out + to + (row * map.out.strides[axis]), 1, columns);
        }
      });
}

}  // namespace

Offsets offsets_at(const Map& map, std::size_t index) noexcept {
  Offsets offsets = {map.in[0].offset, map.in[1].offset, map.in[2].offset, map.out.offset};
  for (std::size_t axis = map.rank; axis-- > 0 && index > 0; index /= map.sizes[axis]) {
    const auto position = static_cast<std::ptrdiff_t>(index % map.sizes[axis]);
    for (std::size_t i = 0; i < map.in.size(); ++i)
      offsets[i] += position * map.in[i].strides[axis];
    offsets.back() += position * map.out.strides[axis];
  }
  return offsets;
}

void perform(CpuContext& context, const Map& map, const Inputs& in, float* out) {
  if (const std::size_t axis = map.transposed_axis(); axis < map.rank) {
    transpose_tiles(context, map, axis, in[0], out);
    return;
  }
  const std::size_t width = map.sizes[map.rank - 1];
  const std::size_t slices_in_row = divide_up(width, slice_length);
  const std::size_t slices = map.positions() / width * slices_in_row;
  context.for_each(slices, map.positions(), 4 * slice_length,
                   [&](std::size_t slice, float* scratch) {
                     const std::size_t first = slice % slices_in_row * slice_length;
                     map_slice(context.kernels, map, in, out,
                               offsets_at(map, (slice / slices_in_row * width) + first),
                               std::min(slice_length, width - first), scratch);
                   });
}

}  // namespace firth::ml::native
