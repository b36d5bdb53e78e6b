// What is to be done to some channels. docs/steps.md describes each option.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "firth/design.hpp"
#include "firth/fir.hpp"
#include "firth/reference.hpp"
#include "firth/taps.hpp"

namespace firth {

/// A group of options, which act in the order of these members. Channels that a step does not pick
/// pass it untouched, except that a change of rate takes every channel.
struct Step {
  /// Each is a channel's name, "EEG*", "type:eeg", "shank:0", a number or a range such as "0-31".
  /// Numbers count from 0, unless they are channels' names; those after "index:" always do. With no
  /// picks, a step takes the signals, less the levels.
  std::vector<std::string> pick{};
  std::vector<std::string> skip{};

  /// The filter is `taps` or the cut-offs of `design`, if there is any. Per-channel taps have a
  /// filter for each channel that the step takes.
  std::optional<Taps> taps{};
  std::optional<double> taps_rate{};  ///< If they are for one rate, any other is refused.

  /// Its `minimum_phase` applies to given taps too.
  DesignOptions design{};

  /// Unless set, causal for given taps and for minimum phase, and otherwise zero.
  std::optional<Phase> phase{};

  /// Unless set, reflect; but zeros for given causal taps, and edge for a causal design on a stream
  /// that may be live.
  std::optional<Pad> pad{};

  bool align_adc = false;
  std::size_t decimate = 1;

  /// With no picks, it uses and changes the good EEG and probe channels alone, if there are any.
  std::optional<Statistic> reference{};
};

/// Throws InvalidArgument if `step` does nothing, or would be wrong for every stream.
void validate(const Step& step);

}  // namespace firth
