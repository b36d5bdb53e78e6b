// The native back end's inner loops, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <string_view>

#include "dsp/coding.hpp"
#include "dsp/fir/filter_bank.hpp"
#include "dsp/native/fft_plan.hpp"
#include "dsp/native/lookahead.hpp"
#include "firth/fir.hpp"
#include "firth/view.hpp"

namespace firth::dsp::native {

/// Kernels may read this many samples past the end of a row: four of the widest vectors.
inline constexpr std::size_t row_slack = 64;

/// One channel's share of a tile, as a sum of correlations with no decimation left in them:
///
///     out[j] = Σp Σk  taps of phase p [k] · in[p·phase_stride + j + k]
///
/// The input of each phase is followed by `row_slack` readable samples. `out` may be `in`.
template <class Real>
struct Row {
  const Real* in;
  std::size_t phase_stride;
  Real* out;
  std::size_t outputs;
  Phases phases;
  Upcoming* upcoming;
};

template <class Real>
struct Kernels {
  std::size_t lanes;

  /// Converts samples to rows `stride` apart, less each channel's Coding::split_baseline().
  void (*gather)(ConstView from, const Real* baseline, Real* rows, std::size_t stride);

  /// Converts rows to samples. Integers get their baseline, and are rounded, saturated and counted.
  void (*scatter)(const Real* rows, std::size_t stride, View to, const Real* baseline,
                  const IntegerRange& range, ChannelCounts* counts);

  /// `taps` holds each phase's taps, phases.length() apart.
  void (*direct)(const Row<Real>& row, const Real* taps);

  /// Replaces plan.size() samples and as many zeros with their spectrum, in the kernels' own order.
  void (*transform)(const FftPlan<Real>& plan, Real* spectrum, Real* work);

  /// `spectra` holds each phase's spectrum. `work` has room for plan.work_size(phases).
  void (*overlap_save)(const Row<Real>& row, const FftPlan<Real>& plan, const Real* spectra,
                       Real* work);
};

/// The kernels for one of simd_targets(), or for the best if `target` is empty.
template <class Real>
[[nodiscard]] Kernels<Real> select_kernels(std::string_view target);

}  // namespace firth::dsp::native
