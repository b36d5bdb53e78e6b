// What a stream asks of a device. dsp/native and dsp/opencl implement it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "dsp/coding.hpp"
#include "dsp/fir/filter_bank.hpp"
#include "dsp/fir/overrides.hpp"
#include "dsp/samples.hpp"
#include "firth/fir.hpp"
#include "schedule/roster.hpp"

namespace firth::dsp {

/// Rows for every channel, in a back end's own memory.
struct OwnedRows {
  Samples samples;
  std::shared_ptr<void> memory;
};

/// The unit of work. With x the frames of `past` followed by those of `block`, and M the bank's
/// decimation, it sets each frame j of `out` to
///
///     Σ h[taps.first + k] · x[start + j·M + taps.count − 1 − k],  for k in [0, taps.count).
///
/// Those frames exist, and the result depends on nothing but the tile.
struct Tile {
  Samples past;   ///< Rows from allocate(), of this back end or the native one.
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

/// What a back end is made from. It outlives the back end.
struct BackendSetup {
  const Coding* coding;
  const FilterBank* bank;
  std::size_t threads;
  const Overrides* overrides;
};

/// One device at work on one stream.
///
/// Calls take effect in order. One that reads or writes host memory has finished with it when it
/// returns; the rest may still be running. Only a tile may have some of the channels. Nothing
/// is allocated for shapes that the back end has seen before.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual OwnedRows allocate(std::size_t frames) = 0;

  /// Converts as the Coding says. At least one side is rows in the back end's memory.
  virtual void copy(const Samples& from, const Samples& to) = 0;

  /// Sets rows in the back end's memory to zero.
  virtual void clear(const Samples& rows) = 0;

  /// to += from. Both are rows in the back end's memory.
  virtual void add(const Samples& from, const Samples& to) = 0;

  virtual void convolve(const Tile& tile) = 0;

  /// Compiles what tiles of about `outputs` outputs need, and promises to compile nothing after.
  virtual void prepare(std::size_t outputs) = 0;

  /// Works on this many host threads from now on: at most as many as it was made with.
  virtual void use_threads(std::size_t threads) noexcept = 0;

  /// Gives the host something to do whenever it would wait for results, until null is given.
  virtual void while_waiting(std::function<void()> chore) noexcept = 0;

  /// Adds to `counts` what has been counted since the last call.
  virtual void collect_counts(std::span<ChannelCounts> counts) = 0;

  /// The fewest taps that are worth a tile of their own on small blocks.
  [[nodiscard]] virtual std::size_t shortest_partition() const noexcept = 0;
};

/// Where a stage runs, for people to read.
[[nodiscard]] std::string describe(const schedule::Target& target, const Overrides& overrides,
                                   std::size_t threads);

}  // namespace firth::dsp
