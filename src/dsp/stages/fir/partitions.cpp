#include "dsp/stages/fir/partitions.hpp"

#include <algorithm>
#include <bit>

namespace firth::dsp {
namespace {

// A part costs in proportion to this, and their number falls with its logarithm: 2 and 4 cost the
// same, and 4 makes fewer tiles.
constexpr std::size_t growth = 4;

// The same outputs as `whole`, from only some of its taps.
Tile with_taps(const Tile& whole, TapRange taps, const Samples& out) {
  const std::size_t older_taps = whole.taps.count - taps.first - taps.count;
  return {.past = whole.past, .start = whole.start + older_taps, .taps = taps, .out = out};
}

}  // namespace

Partitions::Partitions(const schedule::Executor& executor, Convolver& convolver,
                       const FilterBank& bank, std::size_t shortest)
    : executor_(&executor), convolver_(&convolver), decimate_(bank.decimate()) {
  for (std::size_t first = shortest; first < bank.length(); first *= growth) {
    parts_.emplace_back().taps = {first, std::min(first * growth, bank.length()) - first};
  }
}

bool Partitions::reach_past(std::size_t head) const noexcept {
  return !parts_.empty() && parts_.back().taps.first >= head;
}

void Partitions::convolve(const Tile& tile, std::uint64_t first_output, std::size_t head) {
  const Samples sum =
      executor_->rows(sum_, tile.past.type, tile.out.channels, std::bit_ceil(tile.out.frames))
          .slice_frames(0, tile.out.frames);

  auto part = std::ranges::find_if(parts_, [&](const Part& p) { return p.taps.first >= head; });
  convolver_->convolve(with_taps(tile, {0, part->taps.first}, sum));
  for (; part != parts_.end(); ++part) add_part(*part, tile, first_output, sum);
  convolver_->converter().copy(sum, tile.out);
}

void Partitions::add_part(Part& part, const Tile& tile, std::uint64_t first_output,
                          const Samples& sum) {
  if (part.ahead.frames == 0) {
    part.ahead = executor_->rows(part.memory, sum.type, sum.channels,
                                 std::max<std::size_t>(part.taps.first / decimate_, 1));
  }
  const Samples& ahead = part.ahead;
  for (std::size_t done = 0; done < sum.frames;) {
    const std::uint64_t output = first_output + done;
    if (output >= part.end) {
      Tile next = with_taps(tile, part.taps, ahead);
      next.start += done * decimate_;
      convolver_->convolve(next);
      part.end = output + ahead.frames;
    }
    const std::size_t left = part.end - output;
    const std::size_t count = std::min(left, sum.frames - done);
    convolver_->converter().add(ahead.last_frames(left).slice_frames(0, count),
                                sum.slice_frames(done, count));
    done += count;
  }
}

void Partitions::forget() noexcept {
  for (Part& part : parts_) part.end = 0;
}

}  // namespace firth::dsp
