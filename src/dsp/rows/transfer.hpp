// The CPU's kernels between stored samples and rows or panels, compiled once for each instruction
// set.
#pragma once

#include <cstddef>

#include "dsp/rows/conversion.hpp"
#include "dsp/rows/form.hpp"

namespace firth::dsp::cpu {

/// Waking another thread takes some microseconds, which a task of this many cycles repays.
inline constexpr double least_task_cycles = 200'000;

/// Conversion::split_baseline() of some neighbouring channels. After the stream's last, it is
/// repeated for a vector's length. Both are null if there is nothing to take off.
template <class Real>
struct Baselines {
  const Real* nearest;
  const Real* rest;
};

/// Rows or panels in the host's memory, `stride` samples apart. A strand is one of either.
template <class Real>
struct Strands {
  Real* data;
  std::size_t stride;
  Form form = Form::row;
};

template <class Real>
struct TransferKernels {
  std::size_t lanes;

  /// Converts samples, less their baselines. Lanes of a last panel that have no channel stay as
  /// they are.
  void (*gather)(ConstView from, Baselines<Real> baselines, Strands<Real> to);

  /// The reverse. Integers get their baseline, and are rounded, saturated and counted.
  void (*scatter)(Strands<Real> from, View to, const Real* baselines, const IntegerRange& range,
                  ChannelCounts* counts);

  /// Copies panels to interleaved samples of their own type, past the caches. Each frame is whole
  /// cache lines.
  void (*stream)(Strands<Real> from, View to);
};

/// The kernels for an executor's instruction set.
template <class Real>
[[nodiscard]] TransferKernels<Real> select_transfer_kernels(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
