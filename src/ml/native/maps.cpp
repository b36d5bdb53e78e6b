// Maps and lookups.
#include <algorithm>
#include <bit>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {
namespace {

// Where the walks of a, b, c and the output are.
using Places = std::array<std::ptrdiff_t, 4>;

// `index` counts positions, with the last axis fastest.
Places places_at(const Map& map, std::size_t index) {
  Places places = {map.in[0].offset, map.in[1].offset, map.in[2].offset, map.out.offset};
  for (std::size_t axis = map.rank; axis-- > 0 && index > 0; index /= map.sizes[axis]) {
    const auto position = static_cast<std::ptrdiff_t>(index % map.sizes[axis]);
    for (std::size_t i = 0; i < map.in.size(); ++i) places[i] += position * map.in[i].strides[axis];
    places.back() += position * map.out.strides[axis];
  }
  return places;
}

void copy_strided(const float* from, std::ptrdiff_t from_stride, float* to,
                  std::ptrdiff_t to_stride, std::size_t count) {
  for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(count); ++i) {
    to[i * to_stride] = from[i * from_stride];
  }
}

// `count` positions along the last axis. `scratch` has a run for each walk.
void map_run(const Kernels& kernels, const Map& map, const Inputs& in, float* out,
             const Places& places, std::size_t count, float* scratch) {
  std::array<Run, 3> runs{};
  for (std::size_t i = 0; i < operand_count(map.combination); ++i, scratch += longest_run) {
    const std::ptrdiff_t stride = map.in[i].strides[map.rank - 1];
    runs[i] = {in[i] + places[i], stride != 0};
    if (stride == 0 || stride == 1) continue;
    copy_strided(runs[i].values, stride, scratch, 1, count);
    runs[i].values = scratch;
  }
  const std::ptrdiff_t stride = map.out.strides[map.rank - 1];
  float* const to = stride == 1 ? out + places.back() : scratch;
  const bool is_copy = map.combination == Combination::copy && runs[0].varies;
  if (!is_copy) kernels.combine(map.combination, runs, to, count);
  kernels.activate(map.activation, is_copy ? runs[0].values : to, to, count);
  if (stride != 1) copy_strided(to, 1, out + places.back(), stride, count);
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
    for (Walk* walk : {&tiles.in[0], &tiles.out}) walk->strides[each] *= side;
    tiles.in[each == last ? 2 : 1].strides[each] = side;  // Two idle walks give the tile's corner.
  }
  context.for_each(
      tiles.positions(), 4 * map.positions(), side * side, [&](std::size_t tile, float* held) {
        const auto [from, first_row, first_column, to] = places_at(tiles, tile);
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

void perform(CpuContext& context, const Map& map, const Inputs& in, float* out) {
  if (const std::size_t axis = map.transposed_axis(); axis < map.rank) {
    transpose_tiles(context, map, axis, in[0], out);
    return;
  }
  const std::size_t width = map.sizes[map.rank - 1];
  const std::size_t runs_in_row = divide_up(width, longest_run);
  const std::size_t runs = map.positions() / width * runs_in_row;
  context.for_each(runs, map.positions(), 4 * longest_run, [&](std::size_t run, float* scratch) {
    const std::size_t first = run % runs_in_row * longest_run;
    map_run(context.kernels, map, in, out, places_at(map, (run / runs_in_row * width) + first),
            std::min(longest_run, width - first), scratch);
  });
}

void perform(CpuContext& context, const Lookup& lookup, const Inputs& in, float* out) {
  const Around& shape = lookup.shape;
  const std::size_t row_size = lookup.indices * shape.inner;
  context.for_each(shape.outer, shape.outer * row_size, 0,
                   [&](std::size_t row, float* /*scratch*/) {
                     const float* const from = in[0] + (row * shape.length * shape.inner);
                     float* to = out + (row * row_size);
                     for (std::size_t i = 0; i < lookup.indices; ++i, to += shape.inner) {
                       const auto index = std::bit_cast<std::int32_t>(in[1][i]);
                       if (index < 0) {
                         std::fill_n(to, shape.inner, *in[2]);
                       } else if (shape.inner == 1) {
                         *to = from[index];
                       } else {
                         std::copy_n(from + (index * shape.inner), shape.inner, to);
                       }
                     }
                   });
}

}  // namespace firth::ml::native
