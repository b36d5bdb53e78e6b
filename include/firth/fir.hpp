// Streaming multi-channel FIR filtering. docs/filtering.md has the whole contract.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/device_view.hpp"
#include "firth/opencl/queue.hpp"
#include "firth/placement.hpp"
#include "firth/taps.hpp"
#include "firth/view.hpp"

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

enum class Precision : std::uint8_t {
  /// float64 if either side is float64 or int32, or if float32 could be a count out (a
  /// baseline beyond ±65,536, or integer output from taps whose magnitudes sum to over 16); else
  /// float32.
  automatic,
  float32,
  float64,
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

/// What happened to one channel's results on their way into an integer type.
struct ChannelCounts {
  std::uint64_t clipped = 0;     ///< Saturated at a limit of the type.
  std::uint64_t not_finite = 0;  ///< Replaced by the missing value.

  friend bool operator==(const ChannelCounts&, const ChannelCounts&) = default;
};

namespace dsp {
struct Overrides;
}

/// An FIR filter over a stream of frames, which arrive in blocks of any size.
///
/// The first block fixes the input and output sample types until reset(); layouts may change at any
/// time. A Fir is for one thread at a time. A call that throws InvalidArgument has changed nothing.
/// After any other exception from a block, the stream repeats it until reset() or restore_state().
/// One that has been moved from can only be assigned to or destroyed.
class Fir {
 public:
  /// Throws InvalidArgument for bad options, DeviceError for a device that is named but unusable,
  /// and OutOfMemory if the stream's state would not fit.
  explicit Fir(const Taps& taps, const FirOptions& options = {});

  /// A filter that runs on `queue`, whatever the placement says, and so can also take DeviceViews.
  Fir(const Queue& queue, const Taps& taps, const FirOptions& options = {});

  /// For firth's own tests and benchmarks.
  Fir(const Taps& taps, const FirOptions& options, const dsp::Overrides& overrides);

  Fir(Fir&& other) noexcept;
  Fir& operator=(Fir&& other) noexcept;
  ~Fir();

  /// Filters one block into the first frames of `out`, and returns how many it wrote.
  /// `out` has room for output_frames(in.frames). It may overlap `in`, at the cost of a copy.
  std::size_t process(ConstView in, View out);

  /// Ends the signal: writes the tail_frames() that were held back, and returns their number.
  /// The next block starts a new signal.
  std::size_t finish(View out);

  /// The same for samples in the memory of the queue's context, which never leave the device. The
  /// work is enqueued, in order with the queue's other commands, and may not be done on return.
  std::size_t process(const DeviceView& in, const DeviceView& out);
  std::size_t finish(const DeviceView& out);

  /// What process() would return now for a block of `input_frames`.
  [[nodiscard]] std::size_t output_frames(std::size_t input_frames) const noexcept;

  /// What finish() would return now: never more than half the taps, rounded up, and 0 for a causal
  /// stream that is past its start.
  [[nodiscard]] std::size_t tail_frames() const noexcept;

  /// By how many input frames a feature of the signal is later in the output: the taps' group
  /// delay, less what zero phase removes.
  [[nodiscard]] double delay() const noexcept;

  /// Forgets the signal, its sample types and the counts.
  void reset();

  /// The stream's position, recent input and counts, in a versioned form that any device, machine
  /// and later release can restore.
  [[nodiscard]] std::vector<std::byte> save_state() const;

  /// Continues where save_state() was called. Throws InvalidArgument if `state` is damaged, or is
  /// from a stream with other channels, taps (to the last bit), phase, padding, decimation or
  /// baselines.
  void restore_state(std::span<const std::byte> state);

  /// Per channel, since construction or reset(). All zero for floating-point output.
  [[nodiscard]] std::vector<ChannelCounts> counts() const;

  /// Where the work has run, for people to read, as in "cpu (AVX2, 8 threads)". Unless one device
  /// was named, this is empty until the first block.
  [[nodiscard]] std::string device() const;

  /// The ways that the work so far could have been placed, the choice, and each device's share.
  [[nodiscard]] Explanation explain() const;

  /// The precision in use. An automatic one is settled at the first block.
  [[nodiscard]] Precision precision() const noexcept;

  /// What the user should be told, such as that the taps are not linear-phase. A device that fails
  /// adds to these, so the span is good until the next block.
  [[nodiscard]] std::span<const std::string> warnings() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace firth
