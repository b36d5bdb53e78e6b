// The native back end's inner loops, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "dsp/coding.hpp"
#include "dsp/native/fft_plan.hpp"
#include "dsp/native/form.hpp"
#include "dsp/native/lookahead.hpp"
#include "firth/fir.hpp"
#include "firth/view.hpp"

namespace firth::dsp::native {

/// Kernels may read this many samples past the end of a row or panel: four of the widest vectors.
inline constexpr std::size_t row_slack = 64;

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

/// Coding::split_baseline() of some neighbouring channels. After the stream's last, it is repeated
/// for a vector's length. Both are null if there is nothing to take off.
template <class Real>
struct Baselines {
  const Real* nearest;
  const Real* rest;
};

/// Rows or panels in the host's memory, `stride` samples apart.
template <class Real>
struct Strands {
  Real* data;
  std::size_t stride;
  Form form = Form::row;
};

template <class Real>
struct Kernels {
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

/// The kernels for one of simd_targets(), or for the best if `target` is empty.
template <class Real>
[[nodiscard]] Kernels<Real> select_kernels(std::string_view target);

}  // namespace firth::dsp::native
