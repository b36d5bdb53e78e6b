// The native reference stage's inner loops, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <string_view>

#include "dsp/native/lookahead.hpp"
#include "firth/reference.hpp"

namespace firth::dsp::native {

inline constexpr std::size_t reference_work_multiple = 8;

/// All channels of some frames, as rows that start on a cache line. Each is readable and writable
/// up to the end of its last line.
template <class Real>
struct ReferenceTile {
  Real* rows;
  std::size_t stride;
  std::size_t channels;
  std::size_t frames;
  const Real* weights;
  const Real* inverse_weights;
  Real* work;  ///< Room for the channels, rounded up to `reference_work_multiple`, as vectors.
  Upcoming* upcoming;
};

/// Takes each frame's reference off the rows.
template <class Real>
using ReferenceKernel = void (*)(const ReferenceTile<Real>& tile);

/// The kernel for one of simd_targets(), or for the best if `target` is empty.
template <class Real>
[[nodiscard]] ReferenceKernel<Real> select_reference_kernel(Statistic statistic,
                                                            std::string_view target);

}  // namespace firth::dsp::native
