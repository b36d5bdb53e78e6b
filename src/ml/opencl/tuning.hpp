// The sizes that the OpenCL kernels are built with. Any that pass check() give the same results to
// within rounding; bench/ml.py --sweep times others on a device.
#pragma once

#include <cstddef>

#include "firth/opencl/device.hpp"

namespace firth::ml::opencl {

/// Of product.cl. All are powers of two.
struct Tiling {
  std::size_t rows = 0;  ///< Of the sums of one group.
  std::size_t columns = 0;
  std::size_t slab = 0;       ///< The depth that is in local memory at once.
  std::size_t item_rows = 0;  ///< Of the sums of one item.
  std::size_t item_columns = 0;

  /// If not 0, the most registers of an item, where the compiler takes such a limit (NVIDIA's).
  std::size_t registers = 0;

  [[nodiscard]] std::size_t group() const noexcept {
    return rows / item_rows * (columns / item_columns);
  }
};

struct Tuning {
  /// For products that have such a tile for most compute units, and for all others.
  Tiling large;
  Tiling small;

  std::size_t group = 0;       ///< The items in a group of map.cl and reduce.cl.
  std::size_t thin_group = 0;  ///< Likewise of thin_convolution.cl.
  std::size_t side = 0;        ///< Of a transposed tile.

  /// Convolutions with no more output channels than this in each group are thin.
  std::size_t thin_channels = 0;

  /// Throws DeviceError if the device's groups are too small for any tiling.
  [[nodiscard]] static Tuning of(const DeviceInfo& device);

  /// Throws InvalidArgument unless the kernels can be built with these sizes.
  void check() const;
};

}  // namespace firth::ml::opencl
