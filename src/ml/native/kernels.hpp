// The native back end's inner loops, compiled once for each instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ml/tensor/primitive.hpp"

namespace firth::schedule {
class CpuExecutor;
}

namespace firth::ml::native {

/// The lanes of the widest vector. Every allocation has this many readable values to spare.
inline constexpr std::size_t widest_vector = 16;

/// The most columns of a Panel: a multiple of every strip's width, in any instruction set.
inline constexpr std::size_t panel_columns = 192;

/// Part of a matrix product, sums[i][j] += Σk a[i·a_stride + k] · b[b_rows[k] + b_columns[j]].
///
/// With such tables, b can be the patches of an image as well as a matrix.
struct Panel {
  const float* a;
  std::size_t a_stride;
  const float* b;
  const std::int32_t* b_rows;
  const std::int32_t* b_columns;  ///< Ascending.
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
  float* sums;    ///< Aligned rows of `panel_columns`.
  bool is_first;  ///< Whether the sums start from zero, whatever they hold.
  float* packed;  ///< Aligned room for depth × panel_columns, or null if b is packed already.
};

/// The greatest depth of a Panel. Its part of b then fits the second-level cache, and a running
/// sum is short enough to keep its accuracy.
inline constexpr std::size_t panel_depth = 256;

/// `count` values in a row, or if not `varies`, one that stands for them all.
struct MapInput {
  const float* values = nullptr;
  bool varies = true;
};

/// No kernel reads or writes past `count`, and `out` may be an input.
struct Kernels {
  void (*combine)(Combination combination, const std::array<MapInput, 3>& in, float* out,
                  std::size_t count);
  void (*activate)(Activation activation, const float* in, float* out, std::size_t count);

  /// A sum, or the least or greatest, of at least one value. A mean is left as a sum.
  double (*reduce)(Reduction reduction, const float* in, std::size_t count);

  /// Reads up to a vector past the last column of b.
  void (*multiply)(const Panel& panel);
};

/// The kernels in the executor's instruction set.
[[nodiscard]] Kernels kernels_for(const schedule::CpuExecutor& executor);

}  // namespace firth::ml::native
