// The FIR's inner loops on the CPU, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <span>

#include "dsp/rows/conversion.hpp"
#include "dsp/rows/form.hpp"
#include "dsp/rows/lookahead.hpp"
#include "dsp/stages/fir/cpu/fft_plan.hpp"
#include "schedule/executor.hpp"

namespace firth::dsp::cpu {

/// Rounding error grows with the length of a running sum, so taps are summed this many at a time.
inline constexpr std::size_t taps_per_sum = 128;

/// A row's or a panel's share of one phase of a tile, which has no decimation left in it. For each
/// of its channels, it is the correlation
///
///     Σk  taps[k] · in[j + k],  for each output j.
///
/// The outputs are the sum of those over the phases, which come in order, and the last writes them.
/// With several phases, the outputs fit one transform.
template <class Real>
struct Strand {
  Form form;
  const Real* in;  ///< Followed by `row_slack` readable samples.
  Real* out;       ///< May be `in`.
  std::size_t outputs;
  std::size_t taps;
  bool first_phase;
  bool last_phase;
  bool finite;  ///< Every input is known to be.
  Real* carry;  ///< Kept from phase to phase, if there are several: see StrandFilter::carry_size().
  Upcoming* upcoming;
};

/// The same correlation on a row, or on interleaved frames with no gaps, where they lie.
template <class Real>
struct FrameRun {
  const Real* in;
  Real* out;
  std::size_t channels;
  std::size_t outputs;  ///< A multiple of frame_run_multiple().
};

[[nodiscard]] constexpr std::size_t frame_run_multiple(std::size_t lanes) noexcept {
  return 10 * lanes;
}

/// The taps' spectrum.
template <class Real>
struct Spectrum {
  const Real* values;
  bool shared;  ///< It has one number for all lanes, where otherwise it has a vector.
};

template <class Real>
struct Kernels {
  std::size_t lanes;

  /// The taps are numbers for a row, and vectors for a panel.
  void (*direct)(const Strand<Real>& strand, const Real* taps);

  /// All channels share the taps, which are at most `taps_per_sum`.
  void (*direct_in_frames)(const FrameRun<Real>& run, std::span<const Real> taps);

  /// Replaces a block with its spectrum, in the kernels' own order.
  void (*transform)(const FftPlan<Real>& plan, Real* block, Real* work);

  /// `work` has room for twice plan.reals().
  void (*overlap_save)(const Strand<Real>& strand, const FftPlan<Real>& plan,
                       Spectrum<Real> spectrum, Real* work);
};

/// The kernels for an executor's instruction set.
template <class Real>
[[nodiscard]] Kernels<Real> select_kernels(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
