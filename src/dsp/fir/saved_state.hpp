// The stored form of a stream's state. docs/filtering.md gives the layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dsp/coding.hpp"
#include "firth/fir.hpp"

namespace firth::dsp {

/// What must be the same in the stream that saves a state and the one that restores it.
struct StreamIdentity {
  std::uint64_t channels = 0;
  std::uint64_t taps = 0;
  std::uint64_t decimate = 0;
  std::uint64_t taps_fingerprint = 0;
  std::uint64_t baseline_fingerprint = 0;
  Phase phase = Phase::causal;
  Pad pad = Pad::reflect;
  std::uint64_t history = 0;  ///< The frames that are kept of each channel.
};

struct SavedState {
  std::optional<SampleTypes> types;  ///< None before the first block.
  std::uint64_t position = 0;
  std::vector<ChannelCounts> counts;
  std::vector<double> history;  ///< With types, taps + 1 centred frames of each channel in turn.
};

[[nodiscard]] std::vector<std::byte> encode(const StreamIdentity& identity,
                                            const SavedState& state);

/// Throws InvalidArgument if `bytes` are damaged, or were saved by a stream unlike `identity`.
[[nodiscard]] SavedState decode(const StreamIdentity& identity, std::span<const std::byte> bytes);

}  // namespace firth::dsp
