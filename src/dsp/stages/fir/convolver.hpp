// What the FIR stage asks of an executor. cpu/ and opencl/ provide it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "dsp/chain/stage.hpp"
#include "dsp/rows/converter.hpp"
#include "dsp/stages/fir/filter_bank.hpp"

namespace firth::dsp {

/// A stretch of the filter's output, with the input that it reaches. With x the frames of `past`
/// followed by those of `block`, and M the bank's decimation, it sets each frame j of `out` to
///
///     Σ h[taps.first + k] · x[start + j·M + taps.count − 1 − k],  for k in [0, taps.count).
///
/// Those frames exist, and the result depends on nothing but the tile.
struct Tile {
  Samples past;   ///< Rows from the executor.
  Samples block;  ///< Any samples, or none.
  std::size_t start = 0;
  TapRange taps;
  Samples out;              ///< Any samples that overlap neither input.
  std::size_t channel = 0;  ///< The stream's number for the tile's first channel.

  [[nodiscard]] Tile slice_channels(std::size_t first, std::size_t count) const noexcept {
    return {past.slice_channels(first, count),
            block.slice_channels(first, count),
            start,
            taps,
            out.slice_channels(first, count),
            channel + first};
  }

  [[nodiscard]] Tile slice_outputs(std::size_t first, std::size_t count,
                                   std::size_t decimate) const noexcept {
    return {past, block, start + (first * decimate), taps, out.slice_frames(first, count), channel};
  }

  /// The frames that the outputs need, from each of the two inputs.
  [[nodiscard]] std::pair<Samples, Samples> inputs(std::size_t decimate) const noexcept {
    const std::size_t end = start + ((out.frames - 1) * decimate) + taps.count;
    const std::size_t seam = std::clamp(past.frames, start, end);
    return {past.slice_frames(std::min(start, past.frames), seam - start),
            block.slice_frames(seam - std::min(seam, past.frames), end - seam)};
  }
};

/// Computes tiles whose samples are in one executor's memory. Calls take effect in order, and on
/// OpenCL are only enqueued. Nothing is allocated for shapes that it has seen before.
class Convolver {
 public:
  Convolver() = default;
  Convolver(const Convolver&) = delete;
  Convolver& operator=(const Convolver&) = delete;
  virtual ~Convolver() = default;

  /// What it reads and writes samples with.
  [[nodiscard]] virtual Converter& converter() noexcept = 0;

  virtual void convolve(const Tile& tile) = 0;

  /// As BoundStage::prepare().
  virtual void prepare(std::size_t /*outputs*/) {}

  /// The fewest taps that are worth a tile of their own on small blocks.
  [[nodiscard]] virtual std::size_t shortest_partition() const noexcept = 0;
};

/// `bank` outlives the result.
namespace cpu {
[[nodiscard]] std::unique_ptr<Convolver> make_convolver(const FilterBank& bank,
                                                        const Binding& binding);
}
namespace opencl {
[[nodiscard]] std::unique_ptr<Convolver> make_convolver(const FilterBank& bank,
                                                        const Binding& binding);
}

}  // namespace firth::dsp
