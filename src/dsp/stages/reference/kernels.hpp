// The reference's inner loops on the CPU, compiled once for each instruction set.
#pragma once

#include <cstddef>

#include "dsp/rows/lookahead.hpp"
#include "firth/reference.hpp"
#include "schedule/executor.hpp"

namespace firth::dsp::cpu {

inline constexpr std::size_t reference_work_multiple = 8;

/// All channels of some frames, as rows that start on a cache line. Each is readable and writable
/// up to the end of its last line.
template <class Real>
struct ReferenceBatch {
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
using ReferenceKernel = void (*)(const ReferenceBatch<Real>& batch);

/// The kernel for an executor's instruction set.
template <class Real>
[[nodiscard]] ReferenceKernel<Real> select_reference_kernel(Statistic statistic,
                                                            const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
