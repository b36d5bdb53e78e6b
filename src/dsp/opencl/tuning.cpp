#include "dsp/opencl/tuning.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace firth::dsp::opencl {
namespace {

// Up to this many taps, direct sums keep up with memory.
constexpr std::size_t most_direct_taps = 16;

// The time for each point. Fewer of the largest work-groups fit a compute unit, which hides less of
// their waiting.
constexpr std::size_t cost_in_largest_group = 5;
constexpr std::size_t cost_in_smaller_group = 4;

// Batches this large run for long enough that the gaps between their kernels do not count.
constexpr std::uint64_t batch_bytes = 256 << 20;

// Blocks that start on a whole memory transaction are worth a little more overlap.
constexpr std::size_t step_alignment = 32;

// Kernels count the points of a transform in 32 bits. This leaves a choice for the most taps.
constexpr std::size_t largest_fft = std::size_t{1} << 25;

// Room for what a compiler may add to a kernel's local memory.
constexpr std::size_t local_reserve = 256;

}  // namespace

std::size_t largest_group_points(const DeviceInfo& device, SampleType real) noexcept {
  const auto fits = [&](std::size_t points) {
    const std::size_t exchange_bytes = (points + (points / 16)) * 2 * size_of(real);
    return points / 16 <= std::min(device.max_group_size, device.max_group_shape[0]) &&
           exchange_bytes + local_reserve <= device.local_memory;
  };
  std::size_t points = most_group_points;
  while (points > fewest_group_points && !fits(points)) points /= 2;
  return points;
}

std::size_t scratch_bytes(const DeviceInfo& device) noexcept {
  return std::min({batch_bytes, device.max_allocation, device.global_memory / 32});
}

std::size_t fft_step(std::size_t size, std::size_t taps) noexcept {
  const std::size_t valid = size - taps + 1;
  return valid < step_alignment ? valid : round_down(valid, step_alignment);
}

Method choose_method(Phases phases, std::size_t outputs, GroupPoints group_points,
                     Algorithm algorithm) noexcept {
  if (algorithm == Algorithm::direct) return {};
  const bool few_taps = phases.taps <= std::max(most_direct_taps, phases.decimate);
  if (algorithm != Algorithm::fft && few_taps) return {};

  // Time goes with the points that each kernel of a transform moves.
  const std::size_t sums = ((outputs - 1) * phases.decimate) + 1;
  Method best;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::size_t points : group_points) {
    const std::size_t cost =
        points == most_group_points ? cost_in_largest_group : cost_in_smaller_group;
    for (std::size_t size = points, passes = 1; size <= largest_fft; size *= 16, passes += 2) {
      if (size < phases.taps) continue;
      const std::size_t pairs = divide_up(sums, 2 * fft_step(size, phases.taps));
      const std::size_t time = pairs * size * (cost + ((passes - 1) * cost_in_smaller_group));
      if (time >= least) continue;
      least = time;
      best = {size, points};
    }
  }
  return best;
}

}  // namespace firth::dsp::opencl
