// The inner loops of destriping on the CPU, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <span>

#include "dsp/rows/transfer.hpp"

namespace firth::dsp::cpu {

/// Whole runs of some channels, and the level at the start of each run and at the end of the last.
template <class Real>
struct LevelledRuns {
  Strands<Real> samples;
  Strands<Real> levels;
  std::size_t channels;
  std::size_t runs;
  std::size_t run;
};

template <class Real>
struct DestripeKernels {
  /// These two take one channel, and are as in Destriper.
  void (*sum_runs)(const Real* samples, std::size_t run, std::span<Real> sums);
  void (*smooth)(const Real* sums, std::span<const Real> window, std::span<Real> levels);

  /// to = samples / level, or 0 where that is not finite.
  void (*divide)(const LevelledRuns<Real>& from, Strands<Real> to);

  /// stripes = samples − level · stripes.
  void (*subtract)(const LevelledRuns<Real>& from, Strands<Real> stripes);
};

/// The kernels for an executor's instruction set.
template <class Real>
[[nodiscard]] DestripeKernels<Real> select_destripe_kernels(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
