#include "ml/opencl/tuning.hpp"

#include <fmt/core.h>

#include <bit>

#include "firth/error.hpp"

namespace firth::ml::opencl {
namespace {

// 8 × 8 sums take 16 values from local memory for 64 products, so arithmetic sets the pace. With
// 128 registers an item, two groups share a compute unit and fill each other's barriers.
constexpr Tiling large_tiling{128, 128, 8, 8, 8, 128};

// Four times as many groups, for products that would leave compute units idle.
constexpr Tiling small_tiling{64, 64, 16, 4, 4};

// For devices whose groups or local memory are smaller than any GPU's.
constexpr Tiling least_tiling{32, 32, 8, 4, 4};

bool is_buildable(const Tiling& tiling) {
  for (const std::size_t size :
       {tiling.rows, tiling.columns, tiling.slab, tiling.item_rows, tiling.item_columns}) {
    if (size < 4 || !std::has_single_bit(size)) return false;
  }
  // Items lie in blocks of 4 × 8, and each fetches whole fours of whole lines of a slab.
  const std::size_t fetched_at_once = 4 * tiling.group();
  return tiling.rows >= 4 * tiling.item_rows && tiling.columns >= 8 * tiling.item_columns &&
         fetched_at_once >= tiling.slab && fetched_at_once >= tiling.columns &&
         fetched_at_once <= tiling.slab * tiling.rows &&
         fetched_at_once <= tiling.slab * tiling.columns;
}

}  // namespace

Tuning Tuning::of(const DeviceInfo& device) {
  constexpr std::size_t usual_local_memory = 32 << 10;
  const auto holds = [&](const Tiling& tiling) {
    return device.max_group_size >= tiling.group() && device.max_group_shape[0] >= tiling.group();
  };
  if (holds(large_tiling) && device.local_memory >= usual_local_memory) {
    return {large_tiling, small_tiling, 256, 128, 64, 16};
  }
  if (holds(least_tiling)) return {least_tiling, least_tiling, 64, 64, 32, 8};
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
