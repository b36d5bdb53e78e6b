#include "dsp/fir/workload.hpp"

#include <algorithm>
#include <cmath>

namespace firth::dsp {
namespace {

using schedule::Regime;

constexpr std::size_t longest_direct = 16;
constexpr std::size_t longest_fft_in_cache = 2048;
constexpr double slowdown_out_of_cache = 2;
constexpr double operations_to_move_a_sample = 5;

// On small blocks, the first taps are summed directly, and each doubling beyond is a transform.
constexpr double directly_summed_taps = 192;
constexpr double operations_per_tap = 0.4;
constexpr double operations_per_doubling = 30;

// Each part of a tile reads the frames that its taps reach back to, so it is many times as long.
constexpr std::size_t reaches_per_unit = 8;
constexpr std::size_t least_unit_frames = 256;
constexpr std::size_t interleaved_unit_channels = 32;  // A cache line of the narrowest samples.

// With fewer runs of frames than this, a tile is divided by channel. Interleaved samples do with
// fewer, since a part of each frame is slow to read.
constexpr std::size_t enough_planar_units = 32;
constexpr std::size_t enough_interleaved_units = 6;

double bytes_on_host(const Samples& samples, std::size_t frames) {
  if (samples.buffer != nullptr) return 0;
  return static_cast<double>(samples.channels * frames * size_of(samples.type));
}

schedule::Work work_of(Regime regime, double per_sample, const Samples& in, std::size_t frames,
                       const Samples& out, SampleType real) {
  const double floats = static_cast<double>(out.channels * frames * size_of(real)) / 4;
  return {regime, 1, floats * (per_sample + operations_to_move_a_sample),
          bytes_on_host(in, frames) + bytes_on_host(out, out.frames)};
}

}  // namespace

schedule::Work tile_work(const Samples& in, const Samples& out, std::size_t taps,
                         SampleType real) noexcept {
  const Regime regime = taps <= longest_direct         ? Regime::direct
                        : taps <= longest_fft_in_cache ? Regime::fft
                                                       : Regime::long_fft;
  const double levels = std::log2(static_cast<double>(taps));
  return work_of(regime, levels * (regime == Regime::long_fft ? slowdown_out_of_cache : 1), in,
                 in.frames + taps, out, real);
}

schedule::Work small_block_work(const Samples& in, const Samples& out, std::size_t taps,
                                SampleType real) noexcept {
  const double head = std::min(static_cast<double>(taps), directly_summed_taps);
  const double doublings = std::log2(static_cast<double>(taps) / head);
  return work_of(Regime::small_blocks,
                 (head * operations_per_tap) + (doublings * operations_per_doubling), in, in.frames,
                 out, real);
}

TileUnits::TileUnits(const Tile& tile, std::size_t decimate) noexcept
    : tile_(&tile), decimate_(decimate) {
  const std::size_t outputs =
      divide_up(std::max(reaches_per_unit * tile.taps.count, least_unit_frames), decimate);
  const bool interleaved = tile.block.is_interleaved() || tile.out.is_interleaved();
  const std::size_t channels = interleaved ? interleaved_unit_channels : 1;
  const std::size_t runs = divide_up(tile.out.frames, outputs);
  const std::size_t sets = divide_up(tile.out.channels, channels);
  by_channel_ = runs < std::min(interleaved ? enough_interleaved_units : enough_planar_units, sets);
  unit_ = by_channel_ ? channels : outputs;
  size_ = by_channel_ ? sets : runs;
}

// A run of outputs reads what its taps reach back to, and leaves its last transform part empty.
double TileUnits::repeated() const noexcept {
  if (by_channel_ || size_ < 2) return 0;
  return 2 * static_cast<double>(tile_->taps.count) /
         static_cast<double>(tile_->out.frames * decimate_);
}

Tile TileUnits::operator[](schedule::UnitRange range) const noexcept {
  const std::size_t first = range.first * unit_;
  const std::size_t all = by_channel_ ? tile_->out.channels : tile_->out.frames;
  const std::size_t count = std::min(range.count * unit_, all - first);
  return by_channel_ ? tile_->slice_channels(first, count)
                     : tile_->slice_outputs(first, count, decimate_);
}

}  // namespace firth::dsp
