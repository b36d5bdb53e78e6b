// How the CPU divides a recursive filter's work. No length depends on the threads, so that results
// do not either.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dsp/stages/iir/recursion.hpp"

namespace firth::dsp::cpu {

/// Some frames of all channels.
struct RecursionShape {
  std::size_t channels;
  std::size_t frames;
  std::size_t lanes;
  std::size_t real_bytes;  ///< Of one value in a panel.
  bool is_interleaved;     ///< In the input or in the output.
};

struct RecursionBatches {
  std::size_t frames;         ///< Of a batch, without its look-ahead.
  std::size_t channels;       ///< Of a batch: whole panels, which are converted together.
  std::size_t task_channels;  ///< A thread goes through these, a batch's frames at a time.
};

[[nodiscard]] RecursionBatches recursion_batches(const IirFilter& filter,
                                                 const RecursionShape& shape, std::size_t threads);

/// With too few channels to fill the lanes, each lane takes a stretch of one channel after a
/// run-in. This is the frames in each, or 0 if that would not pay.
[[nodiscard]] std::size_t lane_stretch(const IirFilter& filter, const RecursionShape& shape,
                                       std::uint64_t run_in);

}  // namespace firth::dsp::cpu
