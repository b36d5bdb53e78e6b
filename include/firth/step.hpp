// What is to be done to some channels. docs/steps.md describes each option.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "firth/array.hpp"
#include "firth/design.hpp"
#include "firth/fir.hpp"
#include "firth/reference.hpp"
#include "firth/spatial.hpp"
#include "firth/taps.hpp"

namespace firth {

/// Windows of a signal. The first starts with it, and only whole ones count.
struct Every {
  double seconds = 0;
  std::optional<double> hop{};  ///< From one start to the next. Unless set, `seconds`.

  friend bool operator==(const Every&, const Every&) = default;
};

/// Any function of windows. load_step() makes one of an ONNX file.
struct WindowModel {
  std::string name = "model";

  /// Takes physical values as windows × channels × frames, and gives the same number of results for
  /// each window, one window's after another's. It is first called with one window of zeros, when
  /// the chain is made. Several threads may call it at once.
  std::function<std::vector<float>(const ArrayView& windows)> run{};
};

/// A group of options, which act in the order of these members. Channels that a step does not pick
/// pass it untouched, except that a change of rate takes every channel.
struct Step {
  /// Each is a channel's name, "EEG*", "type:eeg", "shank:0", a number or a range such as "0-31".
  /// Numbers count from 0, unless they are channels' names; those after "index:" always do. With no
  /// picks, a step takes the signals, less the levels.
  std::vector<std::string> pick{};
  std::vector<std::string> skip{};

  /// Draws a line across each run of missing samples that lasts up to this many seconds.
  std::optional<double> fill_missing{};

  /// The filter is `taps`, `iir` or the cut-offs of `design`, if there is any. Per-channel taps
  /// have a filter for each channel that the step takes.
  std::optional<Taps> taps{};
  std::optional<double> taps_rate{};  ///< If they are for one rate, any other is refused.
  std::optional<Sections> iir{};
  std::optional<double> iir_rate{};  ///< Likewise.

  /// Its `minimum_phase` applies to given taps too.
  DesignOptions design{};

  /// Unless set, causal for `taps`, `iir` and minimum phase, and otherwise zero.
  std::optional<Phase> phase{};

  /// Unless set, reflect; but zeros for given causal coefficients, and edge for a causal design
  /// that is recursive or is on a stream that may be live.
  std::optional<Pad> pad{};

  bool align_adc = false;
  std::size_t decimate = 1;
  std::optional<double> resample{};  ///< The new rate of every channel, in Hz.

  /// Rebuilds bad channels from their neighbours. They are good from there on.
  bool interpolate = false;

  /// A reference, destriping and whitening use and change good channels alone. With no picks, those
  /// are only the EEG and probe channels, if there are any.
  std::optional<ReferenceTo> reference{};
  std::optional<ReferenceBy> by{};  ///< For a Statistic.
  std::optional<Ring> radius{};     ///< For a LocalMean.

  /// The channels that are named leave the stream, and their differences come at its end.
  std::vector<BipolarPair> bipolar{};

  bool destripe = false;

  /// It needs the whole signal. The result is in standard deviations.
  std::optional<Whitening> whiten{};

  /// It has an input for each channel that the step takes. Unless it is square, its outputs replace
  /// those, and are called out0, out1 and so on.
  std::optional<ChannelMatrix> matrix{};

  std::optional<double> gain{};

  /// The magnitude of the analytic signal. It is causal, and late, if the step's phase is.
  bool envelope = false;

  /// A frame for each window, of the `power` in each band of each channel or else of the results of
  /// the `model`. These replace the whole stream.
  std::optional<Every> every{};
  std::vector<Band> power{};
  std::optional<WindowModel> model{};
};

/// Throws InvalidArgument if `step` does nothing, or would be wrong for every stream.
void validate(const Step& step);

}  // namespace firth
