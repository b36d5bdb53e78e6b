// The resampler's inner loops on the CPU, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/rates.hpp"
#include "schedule/executor.hpp"

namespace firth::dsp::cpu {

/// Some outputs of one strand.
template <class Real>
struct StrandToResample {
  const Real* taps;    ///< A Polyphase's.
  std::size_t length;  ///< Of each of its rows: more than a vector has lanes.
  Ratio ratio;
  std::uint64_t first_output;
  std::size_t outputs;
  const Real* in;  ///< The oldest frame that the first output reaches.
  Real* out;
};

template <class Real>
struct ResampleKernels {
  void (*row)(const StrandToResample<Real>& strand);
  void (*panel)(const StrandToResample<Real>& strand);
};

/// The kernels for an executor's instruction set.
template <class Real>
[[nodiscard]] ResampleKernels<Real> select_resample_kernels(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
