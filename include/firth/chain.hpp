// Several steps over one stream of frames. docs/cpp.md has the whole contract.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/fir.hpp"
#include "firth/opencl/queue.hpp"
#include "firth/placement.hpp"
#include "firth/processor.hpp"
#include "firth/step.hpp"
#include "firth/stream.hpp"

namespace firth {

struct ChainOptions {
  std::size_t channels = 1;
  std::optional<double> rate{};  ///< In Hz. Whatever is given in Hz or seconds needs it.

  /// Empty, or one for each channel; their rates do not count. Samples are taken and given as they
  /// are stored, with these gains and baselines. If it is empty, channels are good signals called
  /// ch0, ch1 and so on, with the baselines that FirOptions has by default.
  std::vector<Channel> descriptions{};

  /// Whether frames come as they are recorded, so that nothing should wait for more than it must. A
  /// designed causal filter then starts from its first sample, and not from a reflection.
  bool is_live = true;

  /// A step that whitens needs one of these two: a signal to estimate from, or the whitenings() of
  /// a chain that had one, and the same steps and channels.
  std::optional<WholeSignal> whole_signal{};
  std::map<std::size_t, ChannelMatrix> whitenings{};

  /// Whitened channels then have 200 counts to a standard deviation, and not one.
  bool has_integer_output = false;

  /// These are as in FirOptions.
  Precision precision = Precision::automatic;
  std::optional<std::int32_t> missing_value{};
  Placement placement{};
  std::uint64_t expected_frames = 0;
};

/// The channels that a list such as Step::pick names, in its order. Throws InvalidArgument for an
/// item that names none.
[[nodiscard]] std::vector<std::size_t> picked_channels(std::span<const Channel> channels,
                                                       std::span<const std::string> picks);

/// Where a channel of a chain's output comes from, and what has been done to it.
struct ChannelOrigin {
  std::optional<std::size_t> source{};  ///< The input channel that it is, unless it is a new one.
  bool is_referenced = false;
  std::optional<double> highpass{};  ///< The narrowest cut-offs that it has gone through, in Hz.
  std::optional<double> lowpass{};
};

/// Steps that run as one. Samples go to a device once and come back once, and are rounded only on
/// their way out.
///
/// Processor has the members that take and give blocks. The output may have other channels than the
/// input, as output() says.
class Chain : public Processor {
 public:
  /// Throws InvalidArgument, naming the step, if one does not suit the stream.
  Chain(const std::vector<Step>& steps, const ChainOptions& options);

  /// A chain that runs on `queue`, whatever the placement says, and so can also take DeviceViews.
  Chain(const Queue& queue, const std::vector<Step>& steps, const ChainOptions& options);

  /// For firth's own tests and benchmarks.
  Chain(const std::vector<Step>& steps, const ChainOptions& options,
        const dsp::Overrides& overrides);

  Chain(Chain&& other) noexcept;
  Chain& operator=(Chain&& other) noexcept;
  ~Chain();

  [[nodiscard]] const Stream& output() const noexcept;

  /// For each channel of the output.
  [[nodiscard]] std::vector<ChannelOrigin> origins() const;

  /// The matrix of each step that whitens, by its number from 0, over the channels that it takes.
  [[nodiscard]] std::map<std::size_t, ChannelMatrix> whitenings() const;

  /// All the output frames of a signal of `input_frames`.
  [[nodiscard]] std::uint64_t total_frames(std::uint64_t input_frames) const noexcept;

  /// What to tell the user if a whole signal of `input_frames` is shorter than a filter.
  [[nodiscard]] std::optional<std::string> length_warning(std::uint64_t input_frames) const;

  /// The input that some output frames depend on. If that goes past the end of the signal, the last
  /// of them come from finish().
  [[nodiscard]] FrameRange input_for(FrameRange outputs) const noexcept;

  /// Starts another signal in its middle: the next frame to be written is `output_frame`, and the
  /// next to be given is the first of input_for() it. Results are those of the whole signal.
  void seek(std::uint64_t output_frame);

  /// A chain that restores the state has the same steps and channels. One that is just an FIR
  /// filter also restores what a Fir of that filter has saved.
  [[nodiscard]] std::vector<std::byte> save_state() const;
  void restore_state(std::span<const std::byte> state);

 private:
  struct Plan;
  Chain(std::unique_ptr<Plan> plan, const ChainOptions& options, const dsp::Overrides& overrides);

  std::unique_ptr<const Plan> plan_;
};

}  // namespace firth
