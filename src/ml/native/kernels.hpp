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

/// A convolution for a few pixels and two vectors of output channels:
/// sums[p][c] += Σk input[pixels[p] + taps[k]] · weights[k][c].
struct PixelPanel {
  const float* input;
  const std::int32_t* pixels;
  const std::int32_t* taps;
  std::size_t pixel_count;
  std::size_t depth;
  const float* weights;      ///< Of the first vector of channels, in a strip of `widest_vector`.
  std::size_t strip_stride;  ///< The distance to the next strip.
  float* sums;               ///< Aligned rows of two vectors.
  bool is_first;             ///< Whether the sums start from zero, whatever they hold.
};

/// Part of the gradient of a convolution's weights, from some rows of pixels:
/// sums[c][k] += Σr Σx gradient[c·channel_stride + r·length + x] · input[taps[k] + r·row_stride +
/// x].
struct Correlation {
  const float* gradient;
  std::size_t channel_stride;
  std::size_t channels;
  const float* input;
  const std::int32_t* taps;
  std::size_t tap_count;
  std::size_t row_stride;
  std::size_t rows;
  std::size_t length;
  double* sums;  ///< Rows of `tap_count`.
};

/// `count` values in a row, or if not `varies`, one that stands for them all.
struct MapInput {
  const float* values = nullptr;
  bool varies = true;
};

/// out = activation(sums · scale + bias + residual). Any of those three may be left out.
struct Sums {
  const float* sums;
  MapInput scale;
  MapInput bias;
  const float* residual;
  Activation activation;
  float* out;  ///< None of the inputs.
  std::size_t count;
};

/// No kernel reads or writes past `count`, and `out` may be an input.
struct Kernels {
  std::size_t lanes;

  void (*combine)(Combination combination, const std::array<MapInput, 3>& in, float* out,
                  std::size_t count);
  void (*activate)(Activation activation, const float* in, float* out, std::size_t count);

  void (*finish)(const Sums& sums);

  /// A sum, or the least or greatest, of at least one value. A mean is left as a sum.
  double (*reduce)(Reduction reduction, const float* in, std::size_t count);

  /// The sum of a·b.
  double (*dot)(const float* a, const float* b, std::size_t count);

  /// These may read up to a vector past the end of an operand.
  void (*multiply)(const Panel& panel);
  void (*convolve)(const PixelPanel& panel);
  void (*correlate)(const Correlation& correlation);
};

/// The kernels in the executor's instruction set.
[[nodiscard]] Kernels kernels_for(const schedule::CpuExecutor& executor);

}  // namespace firth::ml::native
