// The sizes that the OpenCL kernels are built with. Any that pass check() give the same results to
// within rounding; bench/ml.py --sweep times others on a device.
#pragma once

#include <cstddef>

#include "firth/opencl/device.hpp"

namespace firth::ml::opencl {

/// Of product.cl. The first five are powers of two.
struct Tiling {
  std::size_t rows = 0;  ///< Of the sums of one group.
  std::size_t columns = 0;
  std::size_t slab = 0;       ///< The depth that is in local memory at once.
  std::size_t item_rows = 0;  ///< Of the sums of one item.
  std::size_t item_columns = 0;

  /// The depth is cut into parts until each compute unit has this many groups, but into none
  /// shallower than `least_part`.
  std::size_t groups_per_unit = 1;
  std::size_t least_part = 1;

  [[nodiscard]] std::size_t group() const noexcept {
    return rows / item_rows * (columns / item_columns);
  }
};

/// Layers of rows × columns sums, each of `depth` products.
struct Sums {
  std::size_t layers = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;

  [[nodiscard]] std::size_t tiles(std::size_t tile_rows, std::size_t tile_columns) const noexcept;
};

/// How product.cl goes about some Sums.
struct Division {
  bool is_large = false;  ///< Which Tiling it is.
  std::size_t groups = 0;
  std::size_t parts = 0;
  std::size_t part_depth = 0;
};

struct Tuning {
  /// For products that have such a tile for most compute units, and for all others.
  Tiling large;
  Tiling small;

  std::size_t group = 0;       ///< The items in a group of map.cl and reduce.cl.
  std::size_t thin_group = 0;  ///< Likewise of thin_convolution.cl and row_convolution.cl.
  std::size_t side = 0;        ///< Of a transposed tile.

  /// Convolutions with no more output channels than this in each group are thin.
  std::size_t thin_channels = 0;

  std::size_t compute_units = 0;

  /// The values in each of Staging's pinned buffers, or 0 if there is no bus to cross.
  std::size_t staged_values = 0;

  /// Throws DeviceError if the device's groups are too small for any tiling.
  [[nodiscard]] static Tuning of(const DeviceInfo& device);

  /// Throws InvalidArgument unless the kernels can be built with these sizes.
  void check() const;

  [[nodiscard]] Division divide(const Sums& sums) const noexcept;
};

}  // namespace firth::ml::opencl
