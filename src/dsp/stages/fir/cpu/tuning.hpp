// How the CPU cuts up a tile. None of this changes a result beyond rounding, and only
// the strips and tasks, which change nothing at all, depend on the number of threads.
#pragma once

#include <cstddef>

#include "dsp/chain/overrides.hpp"
#include "dsp/rows/form.hpp"
#include "dsp/rows/transfer.hpp"
#include "dsp/stages/fir/filter_bank.hpp"

namespace firth::dsp::cpu {

/// Below this, a part's transform costs as much as the direct sums that it would save.
inline constexpr std::size_t shortest_partition = 128;

/// Beyond this, decimated samples are gathered one by one from where they lie.
inline constexpr std::size_t largest_staging_bytes = 16 << 20;

/// Output this large will have left the cache before anyone reads it.
inline constexpr std::size_t least_streamed_bytes = 16 << 20;

/// Samples that are fetched ahead must stay in L3 while a batch as large is filtered.
inline constexpr std::size_t most_fetched_bytes = 4 << 20;

struct TileShape {
  Phases phases;
  std::size_t channels;
  std::size_t outputs;
  std::size_t lanes;
  std::size_t real_size;
  bool interleaved;         ///< On either side.
  std::size_t stored_size;  ///< Of the narrower side's samples.
  bool suits_panels;
  std::size_t threads;

  friend bool operator==(const TileShape&, const TileShape&) = default;
};

/// A batch is `span` outputs of a `strip` of channels, and a thread takes `batches_per_task` in a
/// row.
struct Cuts {
  std::size_t outputs;  ///< That these cuts are for. The rest are better as a tile of their own.
  Lanes lanes;
  std::size_t fft_size;  ///< 0 for direct sums.
  std::size_t span;
  std::size_t strip;
  std::size_t batches_per_task;
};

[[nodiscard]] Cuts choose_cuts(const TileShape& shape, Algorithm algorithm);

/// Whether samples that could be summed where they lie should be. The kernel's vectors would be
/// `apart_bytes` from each other.
[[nodiscard]] bool prefers_frame_runs(std::size_t taps, std::size_t apart_bytes,
                                      Algorithm algorithm);

/// The outputs of such samples that make a task.
[[nodiscard]] std::size_t frame_run_outputs(std::size_t taps, std::size_t channels,
                                            std::size_t lanes);

}  // namespace firth::dsp::cpu
