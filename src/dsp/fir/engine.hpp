#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "dsp/backend.hpp"
#include "dsp/fir/history.hpp"
#include "dsp/fir/overrides.hpp"
#include "dsp/fir/partitions.hpp"
#include "dsp/fir/timeline.hpp"

namespace firth::dsp {

/// Turns a signal's blocks into tiles for one back end. Its callers have checked the blocks.
class Engine {
 public:
  Engine(std::unique_ptr<Backend> backend, const FilterBank& bank, const Timeline& timeline,
         Pad pad, Algorithm algorithm);

  /// `out` has exactly the frames that the Timeline gives for this block.
  void process(Samples block, const Samples& out);

  /// `out` has exactly the outputs that are still owed.
  void finish(const Samples& out);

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

  [[nodiscard]] Backend& backend() noexcept { return *backend_; }

 private:
  [[nodiscard]] Samples kept() const noexcept;
  void pad_start();
  void advance(const Samples& block, const Samples& out);
  [[nodiscard]] std::size_t head_for(std::size_t block_frames) const noexcept;

  std::unique_ptr<Backend> backend_;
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
