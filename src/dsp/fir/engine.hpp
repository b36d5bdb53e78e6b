#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "dsp/backend.hpp"
#include "dsp/fir/history.hpp"
#include "dsp/fir/overrides.hpp"
#include "dsp/fir/partitions.hpp"
#include "dsp/fir/timeline.hpp"

namespace firth::dsp {

/// Computes the tiles of an Engine's large blocks, on whatever devices it likes.
class TileRunner {
 public:
  TileRunner() = default;
  TileRunner(const TileRunner&) = delete;
  TileRunner& operator=(const TileRunner&) = delete;
  virtual ~TileRunner() = default;

  virtual void run(const Tile& tile) = 0;
};

/// Turns a signal's blocks into tiles, and keeps its history in one back end's memory. Its callers
/// have checked the blocks.
class Engine {
 public:
  Engine(Backend& backend, const FilterBank& bank, const Timeline& timeline, Pad pad,
         Algorithm algorithm);

  /// `out` has exactly the frames that the Timeline gives for this block.
  void process(Samples block, const Samples& out, TileRunner& runner);

  /// `out` has exactly the outputs that are still owed.
  void finish(const Samples& out, TileRunner& runner);

  /// Whether `block` comes after the signal's padded start, and is too short to be worth dividing.
  [[nodiscard]] bool is_small(const Samples& block) const noexcept;

  /// The two halves of process() for a small block: taking it into the history, and writing its
  /// outputs, which another Engine may do instead.
  void record(const Samples& block);
  void write_recorded(std::size_t block_frames, const Samples& out);

  /// Passes over frames that will be out of the taps' reach once the next ones have been recorded.
  void skip(std::uint64_t frames) noexcept { position_ += frames; }

  /// Continues the signal of an Engine whose history is on the host.
  void catch_up(const Engine& leader);

  /// A copy of `block`, good until the next call.
  [[nodiscard]] Samples hold(const Samples& block);

  /// Starts another signal.
  void restart();

  /// The frames of the present signal that have come.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  /// The Timeline's keep() most recent frames of each channel in turn.
  [[nodiscard]] std::vector<double> read_history();

  /// Continues a signal from what position() and read_history() gave.
  void resume(std::uint64_t position, std::span<const double> history);

 private:
  [[nodiscard]] Samples kept() const noexcept;
  [[nodiscard]] bool is_starting() const noexcept;
  void pad_start();
  void advance(const Samples& block, const Samples& out, TileRunner& runner);
  [[nodiscard]] Tile last_tile(const Samples& block, const Samples& out) const noexcept;
  [[nodiscard]] std::size_t head_for(std::size_t block_frames) const noexcept;

  Backend* backend_;
  Timeline timeline_;
  Pad pad_;
  Algorithm algorithm_;
  History history_;
  Partitions partitions_;
  OwnedRows held_;
  AlignedBuffer padding_;
  std::uint64_t position_ = 0;
};

}  // namespace firth::dsp
