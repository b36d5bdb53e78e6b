// Tiles in the scheduler's terms: how much work they are, and the units that they divide into.
#pragma once

#include <cstddef>

#include "dsp/backend.hpp"
#include "schedule/costs.hpp"
#include "schedule/dispatcher.hpp"

namespace firth::dsp {

/// Filtering `in` to `out` with `taps` taps, as one tile or as a small block.
[[nodiscard]] schedule::Work tile_work(const Samples& in, const Samples& out, std::size_t taps,
                                       SampleType real) noexcept;
[[nodiscard]] schedule::Work small_block_work(const Samples& in, const Samples& out,
                                              std::size_t taps, SampleType real) noexcept;

/// A tile as a row of units: runs of outputs if it is long beside its taps, else sets of channels.
class TileUnits {
 public:
  /// `tile` must outlive this.
  TileUnits(const Tile& tile, std::size_t decimate) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The share of the tile's work that each range of units does over again.
  [[nodiscard]] double repeated() const noexcept;

  [[nodiscard]] Tile operator[](schedule::UnitRange range) const noexcept;

 private:
  const Tile* tile_;
  std::size_t decimate_;
  bool by_channel_;
  std::size_t unit_;
  std::size_t size_;
};

}  // namespace firth::dsp
