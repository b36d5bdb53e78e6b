// Running evenly spaced pieces of a whole signal through some stages. Where the pieces lie depends
// on the signal's length alone, so a rerun makes the same estimate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "dsp/chain/compose.hpp"
#include "dsp/estimate/whole_input.hpp"

namespace firth::dsp {

/// In frames of the stages' output.
struct PieceSizes {
  /// The results are handed over this many frames at a time, and fewer at the end of a segment.
  std::size_t window = 0;

  /// The pieces hold at least this many frames, or the whole signal. From a long signal they take a
  /// twenty-fifth, as Kilosort does, up to the most.
  std::uint64_t least = 0;
  std::uint64_t most = 0;
};

/// Calls `take(rows)` for each window of each piece, with the outputs of `branch` as float64 rows
/// that it may overwrite. `inputs` describes all the channels of `whole`. Stages compute in the
/// precision that they would for float32 output.
void for_each_window(const WholeInput& whole, std::span<const Channel> inputs, const Branch& branch,
                     PieceSizes sizes, const std::function<void(const Samples& rows)>& take);

/// One channel of such rows.
[[nodiscard]] inline std::span<double> row_of(const Samples& rows, std::size_t channel) {
  return {static_cast<double*>(rows.view().at(channel, 0)), rows.frames};
}

/// The executor for the work on those windows.
[[nodiscard]] schedule::ExecutorOptions executor_options_for(const WholeInput& whole);

}  // namespace firth::dsp
