// The sizes that the OpenCL kernels are built with. Any that pass check() give the same results to
// within rounding; bench/ml.py --sweep times others on a device.
#pragma once

#include <cstddef>

#include "firth/opencl/device.hpp"

namespace firth::ml::opencl {

/// The sizes of product.cl. The first five are powers of two.
struct Tiling {
  std::size_t rows = 0;  ///< Of the tile of sums that one work-group computes.
  std::size_t columns = 0;
  std::size_t slice = 0;      ///< The depth that is in local memory at once.
  std::size_t item_rows = 0;  ///< Of the sums that one work-item computes.
  std::size_t item_columns = 0;

  /// The depth is split until each compute unit has this many groups, but no split is
  /// shallower than `least_split_depth`.
  std::size_t groups_per_unit = 1;
  std::size_t least_split_depth = 1;

  [[nodiscard]] std::size_t group() const noexcept {
    return rows / item_rows * (columns / item_columns);
  }
};

/// Layers of rows × columns sums, each of `depth` products.
struct ProductShape {
  std::size_t layers = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;

  [[nodiscard]] std::size_t tiles(std::size_t tile_rows, std::size_t tile_columns) const noexcept;
};

/// How product.cl divides a product among work-groups.
struct WorkSplit {
  bool is_large = false;  ///< Which Tiling it is.
  std::size_t groups = 0;
  std::size_t splits = 0;  ///< Of the depth.
  std::size_t split_depth = 0;
};

struct Tuning {
  /// `large` is for products that have such a tile for most compute units, and `small` for the
  /// rest.
  Tiling large;
  Tiling small;

  std::size_t group = 0;       ///< The items in a group of map.cl and reduce.cl.
  std::size_t thin_group = 0;  ///< Likewise of thin_convolution.cl and row_convolution.cl.
  std::size_t side = 0;        ///< The side of a tile that is transposed.

  /// Convolutions with no more output channels than this in each group are thin.
  std::size_t thin_channels = 0;

  std::size_t compute_units = 0;

  /// Transfers of this many values or more go through the executor's pinned buffers.
  std::size_t least_staged_values = 0;

  /// Throws DeviceError if the device's groups are too small for any tiling.
  [[nodiscard]] static Tuning of(const DeviceInfo& device);

  /// Throws InvalidArgument unless the kernels can be built with these sizes.
  void check() const;

  [[nodiscard]] WorkSplit divide(const ProductShape& sums) const noexcept;
};

}  // namespace firth::ml::opencl
