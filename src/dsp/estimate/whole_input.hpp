#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "dsp/plan/selection.hpp"
#include "firth/fir.hpp"
#include "firth/spatial.hpp"

namespace firth::dsp {

/// All of a chain's input, for planning to estimate from. Unlike a WholeSignal, it may have several
/// rates.
struct WholeInput {
  /// The records of each stretch without gaps.
  std::vector<std::uint64_t> segments{};

  /// Some frames of `channels`, which have one rate, in their order and as they are stored. Frames
  /// are numbered on from one segment to the next, and these lie in one. The view need last only
  /// until the next call.
  std::function<ConstView(const ChannelList& channels, FrameRange frames)> read{};

  /// An estimate is always made on the CPU, so that it does not depend on the job's device.
  std::size_t threads = 0;
  Precision precision = Precision::automatic;
};

/// `signal`, of `channels` channels, outlives the result. Reading throws InvalidArgument if it
/// gives a view of the wrong shape.
[[nodiscard]] WholeInput whole_input_of(const WholeSignal& signal, std::size_t channels);

}  // namespace firth::dsp
