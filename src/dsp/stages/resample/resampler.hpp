// What the resampling stage asks of an executor. cpu/ and opencl/ provide it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "dsp/chain/stage.hpp"
#include "dsp/rows/converter.hpp"
#include "dsp/stages/resample/polyphase.hpp"

namespace firth::dsp {

/// Some outputs, and all the input that they reach.
struct ResampleTile {
  Samples past;       ///< Rows.
  Samples block;      ///< Any samples that follow them, or none.
  std::uint64_t end;  ///< The number of the frame after both.
  std::uint64_t first_output;
  Samples out;

  /// The same input, for some of the outputs.
  [[nodiscard]] ResampleTile slice(std::size_t first, std::size_t count) const noexcept {
    return {past, block, end, first_output + first, out.slice_frames(first, count)};
  }

  [[nodiscard]] std::size_t frames_reached(const Polyphase& filter) const noexcept {
    return filter.centre(first_output + out.frames - 1) - filter.centre(first_output) +
           filter.length();
  }

  /// Calls `function(frames before them, samples)` for the pieces in which those frames lie.
  template <class Function>
  void for_each_piece(const Polyphase& filter, const Function& function) const {
    const std::size_t to_end = end + filter.reach - filter.centre(first_output);
    const std::size_t count = frames_reached(filter);
    if (to_end <= block.frames)
      return function(0, block.last_frames(to_end).slice_frames(0, count));
    const std::size_t old = to_end - block.frames;
    function(0, past.last_frames(old).slice_frames(0, std::min(old, count)));
    if (count > old) function(old, block.slice_frames(0, count - old));
  }
};

/// Computes tiles in one executor's memory. On OpenCL, work is only enqueued.
class Resampler {
 public:
  Resampler() = default;
  Resampler(const Resampler&) = delete;
  Resampler& operator=(const Resampler&) = delete;
  virtual ~Resampler() = default;

  [[nodiscard]] virtual Converter& converter() noexcept = 0;

  /// The tile has at least one output.
  virtual void resample(const ResampleTile& tile) = 0;
};

/// `filter` outlives the result.
namespace cpu {
[[nodiscard]] std::unique_ptr<Resampler> make_resampler(const Polyphase& filter,
                                                        const Binding& binding);
}
namespace opencl {
[[nodiscard]] std::unique_ptr<Resampler> make_resampler(const Polyphase& filter,
                                                        const Binding& binding);
}

}  // namespace firth::dsp
