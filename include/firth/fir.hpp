// Streaming multi-channel FIR filtering. docs/cpp.md has the whole contract.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "firth/opencl/queue.hpp"
#include "firth/placement.hpp"
#include "firth/processor.hpp"
#include "firth/taps.hpp"

namespace firth {

enum class Phase : std::uint8_t {
  causal,  ///< y[n] = Σ h[k]·x[n−k] from zero state, as MATLAB's filter(h, 1, x).
  zero,    ///< The same, less floor((N−1)/2) frames of delay, with both ends padded.

  /// Forward and then backward, with the ends of SciPy's filtfilt. It is for a Step, not a Fir.
  filtfilt,
};

/// What a filter sees beyond each end of the signal.
enum class Pad : std::uint8_t {
  reflect,  ///< One odd reflection, then zeros: MNE's "reflect_limited".
  edge,     ///< The end sample, repeated: EEGLAB.
  zero,
};

struct FirOptions {
  std::size_t channels = 1;
  Phase phase = Phase::causal;
  Pad pad = Pad::reflect;  ///< For zero phase.

  /// What a causal filter sees before the signal. With Pad::edge it starts as if its first sample
  /// had always been there; with Pad::reflect it writes nothing until it has as many frames as
  /// taps.
  Pad causal_pad = Pad::zero;

  /// Keeps outputs 0, M, 2M, …, for M up to `max_taps`. The taps must already prevent aliasing.
  std::size_t decimate = 1;

  Precision precision = Precision::automatic;

  /// For each channel, the stored value that stands for zero. It is taken off the input, and put
  /// back on integer output only. Empty means 32768 for uint16 input on its way to an integer type
  /// and for its uint16 output, and otherwise 0.
  std::vector<double> baseline{};

  /// What integer output holds where the result is not finite; without it, 0. If it is the lowest
  /// or highest value of the output type, saturation stops one count short of it.
  std::optional<std::int32_t> missing_value{};

  Placement placement{};

  /// About how many frames will come, if known. It tells "auto" whether a GPU is worth opening.
  std::uint64_t expected_frames = 0;
};

/// An FIR filter over a stream of frames. Processor has the members that take and give blocks.
class Fir : public Processor {
 public:
  /// Throws InvalidArgument for bad options, DeviceError for a device that is named but unusable,
  /// and OutOfMemory if the stream's state would not fit.
  explicit Fir(const Taps& taps, const FirOptions& options = {});

  /// A filter that runs on `queue`, whatever the placement says, and so can also take DeviceViews.
  Fir(const Queue& queue, const Taps& taps, const FirOptions& options = {});

  /// For firth's own tests and benchmarks.
  Fir(const Taps& taps, const FirOptions& options, const dsp::Overrides& overrides);

  /// The stream's position, recent input and counts, in a versioned form that any device, machine
  /// and later release can restore.
  [[nodiscard]] std::vector<std::byte> save_state() const;

  /// Continues where save_state() was called. Throws InvalidArgument if `state` is damaged, or is
  /// from a stream with other channels, taps (to the last bit), phase, padding, decimation or
  /// baselines.
  void restore_state(std::span<const std::byte> state);

 private:
  Phase phase_;
  std::vector<double> baselines_;
};

}  // namespace firth
