// The inner loops of a matrix on the CPU, compiled once for each instruction set.
#pragma once

#include <cstddef>

#include "dsp/rows/lookahead.hpp"
#include "dsp/rows/transfer.hpp"
#include "dsp/stages/matrix/tiles.hpp"

namespace firth::dsp::cpu {

/// Taller tiles would load less, but a local matrix would fill more of them with zeros.
inline constexpr std::size_t matrix_tile_height = 4;

/// One pass over some frames. Rows start on a cache line, and may be read and written to the end of
/// their last.
template <class Real>
struct MatrixBatch {
  const MatrixTiles* tiles;
  const Real* weights;  ///< Theirs, in the working precision.
  Strands<Real> in;
  Strands<Real> sums;
  Strands<Real> out;
  std::size_t frames;
  Upcoming* upcoming;
};

template <class Real>
using MatrixKernel = void (*)(const MatrixBatch<Real>& batch);

/// The kernel for an executor's instruction set.
template <class Real>
[[nodiscard]] MatrixKernel<Real> select_matrix_kernel(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
