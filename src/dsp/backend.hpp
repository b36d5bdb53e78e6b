// What a stream asks of a device. dsp/native and dsp/opencl implement it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "dsp/coding.hpp"
#include "dsp/fir/filter_bank.hpp"
#include "dsp/fir/overrides.hpp"
#include "dsp/samples.hpp"
#include "firth/fir.hpp"
#include "schedule/chooser.hpp"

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
  Samples past;   ///< Rows in the back end's memory.
  Samples block;  ///< Any samples, or none.
  std::size_t start = 0;
  TapRange taps;
  Samples out;  ///< Any samples that overlap neither input.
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
/// returns; the rest may still be running. All Samples have all of the stream's channels. Nothing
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

  /// Adds to `counts` what has been counted since the last call.
  virtual void collect_counts(std::span<ChannelCounts> counts) = 0;

  /// The fewest taps that are worth a tile of their own on small blocks.
  [[nodiscard]] virtual std::size_t shortest_partition() const noexcept = 0;
};

/// Where a stage runs, for people to read.
[[nodiscard]] std::string describe(const schedule::Target& target, const Overrides& overrides,
                                   std::size_t threads);

}  // namespace firth::dsp
