// Finding bad channels in a whole recording. Each set of rules reads the input through the filter
// that it was made for, so that what is found does not depend on the job's steps.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsp/chain/compose.hpp"
#include "dsp/estimate/whole_input.hpp"
#include "firth/step.hpp"

namespace firth::dsp {

/// For each of some channels, why it is bad, if it is.
using Verdicts = std::vector<std::optional<BadReason>>;

/// Judges the good EEG and probe channels, or all good signals if there is neither type. The result
/// is for every channel. Throws InvalidArgument if there is too little to judge by.
[[nodiscard]] Verdicts find_bad_channels(const WholeInput& whole, std::span<const Channel> channels,
                                         std::vector<std::string>& warnings);

/// Some channels of one kind and one known rate, which are judged against each other.
struct ChannelsToJudge {
  const WholeInput& whole;
  std::span<const Channel> channels;
  ChannelList members;
  std::vector<std::string>& warnings;

  [[nodiscard]] double rate() const { return *channels[members.front()].rate; }

  /// The stages of `filter`, with the members as their inputs and outputs.
  [[nodiscard]] Branch filtered(const Step& filter) const;
};

// Each of these two gives a verdict for each member, or none if the recording is too short.

/// The International Brain Laboratory's rules, with SpikeInterface's defaults. The members are in
/// order from the tip up.
[[nodiscard]] Verdicts judge_on_probe(const ChannelsToJudge& sites);

/// PREP's rules for flat, deviant and uncorrelated channels (Bigdely-Shamlo et al. 2015).
[[nodiscard]] Verdicts judge_on_scalp(const ChannelsToJudge& electrodes);

/// Nothing, unless `unit` is one of voltage.
[[nodiscard]] std::optional<double> microvolts_in(std::string_view unit);

/// The value below which `share` of them lie, by MATLAB's rule. It reorders them.
[[nodiscard]] double quantile_of(std::span<double> values, double share);

}  // namespace firth::dsp
