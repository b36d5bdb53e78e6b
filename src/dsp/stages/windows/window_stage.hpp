// A stage with a frame for each whole window of its input. It runs on the CPU alone, and its state
// is the input of the windows that are not yet whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/rates.hpp"
#include "dsp/chain/stage.hpp"

namespace firth::dsp {

/// Where the windows lie.
struct WindowGrid {
  std::size_t length = 1;  ///< In frames.
  Ratio ratio{};           ///< Windows for each frame: at most 1.

  /// The frame that is nearest to a whole number of hops, so that windows do not drift.
  [[nodiscard]] std::uint64_t start_of(std::uint64_t window) const noexcept {
    return ((2 * window * ratio.down) + ratio.up) / (2 * ratio.up);
  }

  [[nodiscard]] std::uint64_t windows_in(std::uint64_t frames) const noexcept {
    if (frames < length) return 0;
    return divide_up(((2 * (frames - length)) + 1) * ratio.up, 2 * ratio.down);
  }
};

/// Gives the rows `results` a frame for each window of `rows`, which begin at the frames `starts`.
using MeasureWindows = std::function<void(const Samples& rows, std::span<const std::size_t> starts,
                                          const Samples& results)>;

/// What is computed from each window.
struct WindowFeatures {
  std::size_t count = 0;  ///< The channels of the output.
  double operations_per_window = 0;
  std::uint64_t fingerprint = 0;

  /// The executor outlives the result, which is for one thread at a time.
  std::function<MeasureWindows(schedule::CpuExecutor&)> bind;
};

[[nodiscard]] StagePointer make_window_stage(std::size_t in_channels, WindowGrid grid,
                                             WindowFeatures features);

}  // namespace firth::dsp
