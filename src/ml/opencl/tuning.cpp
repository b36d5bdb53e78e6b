#include "ml/opencl/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "firth/error.hpp"

namespace firth::ml::opencl {
namespace {

// 8 × 8 sums take 16 values from local memory for 64 products, so arithmetic sets the pace. Two
// groups share a compute unit and fill each other's barriers. 16 × 8 is no quicker on an H100.
constexpr Tiling large_tiling{128, 128, 8, 8, 8, 2, 256};

// Four times as many groups, for products that would leave compute units idle.
constexpr Tiling small_tiling{64, 64, 16, 4, 4, 2, 64};

// For devices whose groups or local memory are smaller than any GPU's.
constexpr Tiling lesser_tiling{32, 32, 8, 4, 4, 2, 64};
constexpr Tiling least_tiling{16, 32, 8, 4, 4, 2, 64};

// A driver copies less than these 4 MiB about as quickly itself, and pinning memory takes time.
constexpr std::size_t usual_least_staged_values = 1 << 20;

bool is_buildable(const Tiling& tiling) {
  for (const std::size_t size :
       {tiling.rows, tiling.columns, tiling.slice, tiling.item_rows, tiling.item_columns}) {
    if (size < 4 || !std::has_single_bit(size)) return false;
  }
  // Items lie in blocks of 4 × 8, and a group fetches whole rows of a slice, four values to an
  // item.
  const std::size_t fetched_at_once = 4 * tiling.group();
  return tiling.rows >= 4 * tiling.item_rows && tiling.columns >= 8 * tiling.item_columns &&
         tiling.group() >= tiling.slice && tiling.least_split_depth > 0 &&
         fetched_at_once >= tiling.columns && fetched_at_once <= tiling.slice * tiling.rows &&
         fetched_at_once <= tiling.slice * tiling.columns;
}

WorkSplit split_with(const Tiling& tiling, const ProductShape& sums, std::size_t compute_units) {
  const std::size_t tiles = sums.tiles(tiling.rows, tiling.columns);
  const std::size_t wanted = std::min(compute_units * tiling.groups_per_unit / tiles,
                                      sums.depth / tiling.least_split_depth);
  const std::size_t split_depth =
      round_up(divide_up(sums.depth, std::max<std::size_t>(wanted, 1)), tiling.slice);
  const std::size_t splits = divide_up(sums.depth, split_depth);
  return {.groups = tiles * splits, .splits = splits, .split_depth = split_depth};
}

}  // namespace

std::size_t ProductShape::tiles(std::size_t tile_rows, std::size_t tile_columns) const noexcept {
  return layers * divide_up(rows, tile_rows) * divide_up(columns, tile_columns);
}

// Large tiles must be well filled, and keep three quarters of the compute units busy.
WorkSplit Tuning::divide(const ProductShape& sums) const noexcept {
  WorkSplit split = split_with(large, sums, compute_units);
  split.is_large = 2 * sums.rows > large.rows && 2 * sums.columns > large.columns &&
                   4 * split.groups >= 3 * compute_units;
  return split.is_large ? split : split_with(small, sums, compute_units);
}

Tuning Tuning::of(const DeviceInfo& device) {
  constexpr std::size_t usual_local_memory = 32 << 10;
  const auto holds = [&](const Tiling& tiling) {
    return device.max_group_size >= tiling.group() && device.max_group_shape[0] >= tiling.group();
  };
  const std::size_t units = device.compute_units;
  const std::size_t staged = device.unified_memory ? SIZE_MAX : usual_least_staged_values;
  if (holds(large_tiling) && device.local_memory >= usual_local_memory) {
    return {large_tiling, small_tiling, 256, 128, 64, 16, units, staged};
  }
  if (holds(lesser_tiling)) return {lesser_tiling, lesser_tiling, 64, 64, 32, 8, units, staged};
  if (holds(least_tiling)) return {least_tiling, least_tiling, 32, 32, 16, 8, units, staged};
  throw DeviceError(fmt::format("{} has groups of {} work-items, and tensors need {}", device.name,
                                device.max_group_size, least_tiling.group()));
}

void Tuning::check() const {
  if (is_buildable(large) && is_buildable(small) && std::has_single_bit(group) &&
      std::has_single_bit(side) && side <= group && group <= side * side && thin_group > 0) {
    return;
  }
  throw InvalidArgument("the kernels cannot be built with these sizes of tiles and groups");
}

}  // namespace firth::ml::opencl
