#include "dsp/stages/iir/cpu/tuning.hpp"

#include <algorithm>

#include "dsp/rows/transfer.hpp"

namespace firth::dsp::cpu {
namespace {

// A causal batch stays in L1. Interleaved, the frames that a thread is at and the next ones stay in
// L2 for a whole probe. Planar rows are read in runs that are long enough to stream.
// Narrower vectors take more frames, over which to spread the work of starting a panel.
constexpr std::size_t interleaved_batch_frames = 64;
constexpr std::size_t narrow_interleaved_batch_frames = 128;
constexpr std::size_t planar_batch_frames = 512;

// A batch goes over its look-ahead twice more, so it is this many times as long, while a panel of
// it fits this much memory. It is never shorter than the look-ahead.
constexpr std::size_t look_aheads_per_batch = 8;
constexpr std::size_t most_panel_bytes = std::size_t{8} << 20;

// These channels fill a cache line of the narrowest samples. Unless the batch is this large, they
// are converted together.
constexpr std::size_t channels_per_line = 32;
constexpr std::size_t most_batch_bytes = std::size_t{2} << 20;

// For one section and one vector.
constexpr double cycles_per_section = 3;

// A lane's stretch is this many times its run-in, if the block has the frames.
constexpr std::size_t run_ins_per_stretch = 4;
constexpr std::size_t usual_stretch = 2048;

// A frame costs about this much more when it is moved between a row and the lanes.
constexpr double slowdown_in_lanes = 1.4;

}  // namespace

RecursionBatches recursion_batches(const IirFilter& filter, const RecursionShape& shape,
                                   std::size_t threads) {
  const std::size_t frame_bytes = shape.lanes * shape.real_bytes;
  const std::size_t ahead = filter.look_ahead;
  const std::size_t interleaved_frames =
      frame_bytes < cache_line ? narrow_interleaved_batch_frames : interleaved_batch_frames;
  const std::size_t longest =
      std::max({shape.is_interleaved ? interleaved_frames : planar_batch_frames, ahead,
                std::min(look_aheads_per_batch * ahead, most_panel_bytes / frame_bytes)});
  const std::size_t frames =
      ahead == 0 ? longest : divide_up(shape.frames, divide_up(shape.frames, longest));

  const std::size_t panels_that_fit = most_batch_bytes / ((longest + ahead) * frame_bytes);
  const std::size_t channels = shape.is_interleaved ? std::clamp(panels_that_fit * shape.lanes,
                                                                 shape.lanes, channels_per_line)
                                                    : shape.lanes;

  // A thread's share of each interleaved frame is in one piece, so that it can be prefetched.
  const double cycles = cycles_per_section * static_cast<double>(filter.cascade.sections() + 1) *
                        static_cast<double>((shape.frames + ahead) * shape.channels) /
                        static_cast<double>(shape.lanes);
  const std::size_t tasks =
      std::clamp<std::size_t>(static_cast<std::size_t>(cycles / least_task_cycles), 1,
                              shape.is_interleaved ? threads : divide_up(shape.channels, channels));
  return {frames, channels, round_up(divide_up(shape.channels, tasks), channels)};
}

std::size_t lane_stretch(const IirFilter& filter, const RecursionShape& shape,
                         std::uint64_t run_in) {
  if (2 * shape.channels > shape.lanes || shape.frames <= run_in) return 0;
  const std::size_t wanted = std::max<std::size_t>(run_ins_per_stretch * run_in, usual_stretch);
  const std::size_t lines =
      std::min(wanted, (shape.frames - run_in) / shape.lanes) * shape.real_bytes / cache_line;
  if (lines == 0) return 0;

  // An odd number of cache lines keeps the stretches from competing for the same places in L1.
  const std::size_t stretch = ((lines - 1) | 1) * cache_line / shape.real_bytes;
  const std::size_t in_lanes = shape.channels * (run_in + stretch + filter.look_ahead);
  const std::size_t plainly = run_in + (shape.lanes * stretch);
  return slowdown_in_lanes * static_cast<double>(in_lanes) < static_cast<double>(plainly) ? stretch
                                                                                          : 0;
}

}  // namespace firth::dsp::cpu
