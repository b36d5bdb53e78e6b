// Long taps on small blocks.
//
// One transform over all the taps for each small block would repeat nearly all of its work. But a
// tap k frames back meets only input that is k frames old, so its share of the next k outputs is
// known already. The taps are therefore cut where their index quadruples:
//
//     | head | B … 4B |    4B … 16B    |             16B … 64B             | …
//
// The head is applied to each block as it comes. The part that starts at tap B is computed B frames
// ahead, in one tile, and handed out until that is used up. Each part costs O(log B) a frame, and
// no output is late. What is computed ahead is a cache: it can always be had again from the
// history.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "dsp/stages/fir/convolver.hpp"

namespace firth::dsp {

class Partitions {
 public:
  /// No part is shorter than `shortest` taps, except perhaps the last.
  Partitions(const schedule::Executor& executor, Convolver& convolver, const FilterBank& bank,
             std::size_t shortest);

  /// Whether any part starts at or after tap `head`.
  [[nodiscard]] bool reach_past(std::size_t head) const noexcept;

  /// Does what Convolver::convolve() does with a tile of all the taps and no block, given that the
  /// head has at least `head` taps, and that the tile's first output is number `first_output` of
  /// the signal.
  void convolve(const Tile& tile, std::uint64_t first_output, std::size_t head);

  /// Drops what was computed ahead, before another signal.
  void forget() noexcept;

 private:
  struct Part {
    TapRange taps;
    schedule::Memory memory;
    Samples ahead;
    std::uint64_t end = 0;  // The number of the output after those in `ahead`.
  };

  void add_part(Part& part, const Tile& tile, std::uint64_t first_output, const Samples& sum);

  const schedule::Executor* executor_;
  Convolver* convolver_;
  std::size_t decimate_;
  std::deque<Part> parts_;
  schedule::Memory sum_;
};

}  // namespace firth::dsp
