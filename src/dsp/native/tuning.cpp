#include "dsp/native/tuning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "dsp/native/fft_plan.hpp"

namespace firth::dsp::native {
namespace {

// The model counts cycles for one vector's worth of work, as measured on AVX2.
constexpr double cycles_per_tap = 0.8;
constexpr double cycles_per_doubling = 2.25;  // Forward and inverse, for each element.
constexpr double cycles_per_leaf_element = 22;
constexpr double cycles_per_transform = 300;
constexpr double slowdown_past_l1 = 0.12;  // For each doubling of the transform.
constexpr double slowdown_past_l2 = 0.10;
constexpr double l1_bytes = 32 << 10;
constexpr double l2_bytes = 512 << 10;

// The rows of a strip should stay in L2. But a strip of under `wide_strip` channels wastes part of
// each page that it touches, which costs more than spilling a little into L3; and one narrower than
// a cache line wastes part of that, which costs more than anything.
constexpr std::size_t strip_bytes = 256 << 10;
constexpr std::size_t wide_strip = 64;
constexpr std::size_t wide_strip_bytes = 1 << 20;
constexpr std::size_t largest_strip_bytes = 16 << 20;

// Outputs in a batch, at least: enough for its set-up not to count, and for planar samples to
// stream.
constexpr std::size_t planar_span = 8192;
constexpr std::size_t interleaved_span = 768;

struct Method {
  std::size_t fft_size;
  std::size_t outputs;  // Computed at a time.
  double cycles;        // For that many.

  [[nodiscard]] double cycles_for(std::size_t count) const {
    return cycles * static_cast<double>(divide_up(count, outputs));
  }
};

Method direct_method(const TileShape& shape) {
  return {0, 4 * shape.lanes, 4 * cycles_per_tap * static_cast<double>(shape.phases.taps)};
}

Method fft_method(const TileShape& shape, std::size_t size) {
  const double elements = static_cast<double>(size) / static_cast<double>(shape.lanes);
  const auto bytes = static_cast<double>(6 * size * shape.real_size);  // Work, twists, spectrum.
  const double slowdown = 1 + (slowdown_past_l1 * std::max(0.0, std::log2(bytes / l1_bytes))) +
                          (slowdown_past_l2 * std::clamp(std::log2(bytes / l2_bytes), 0.0, 4.0));
  const double there_and_back =
      cycles_per_transform +
      (elements * ((cycles_per_doubling * std::log2(elements)) + cycles_per_leaf_element) *
       slowdown);
  // Each phase goes there, and their sum comes back.
  return {size, 2 * fft_step(size, shape.phases.length(), shape.lanes),
          there_and_back * static_cast<double>(shape.phases.count() + 1) / 2};
}

Method cheapest_method(const TileShape& shape, Algorithm algorithm) {
  Method best = direct_method(shape);
  if (algorithm == Algorithm::direct) return best;
  if (algorithm == Algorithm::fft) best.cycles = std::numeric_limits<double>::infinity();

  // Past 16 times the taps, a longer transform has next to no overlap left to save.
  const std::size_t taps = shape.phases.length();
  const std::size_t largest = std::max(16 * taps, 4 * smallest_fft);
  for (std::size_t size = std::max(smallest_fft, std::bit_ceil(taps + shape.lanes));
       size <= largest; size *= 2) {
    const Method method = fft_method(shape, size);
    if (method.cycles_for(shape.outputs) < best.cycles_for(shape.outputs)) best = method;
    if (method.outputs >= shape.outputs) break;
  }
  return best;
}

// All the outputs, unless the last few would leave most of a transform empty.
std::size_t outputs_worth(const Method& method, TileShape shape, Algorithm algorithm) {
  const std::size_t all = std::exchange(shape.outputs, shape.outputs % method.outputs);
  if (method.fft_size == 0 || shape.outputs == 0 || shape.outputs == all) return all;
  const double apart = cheapest_method(shape, algorithm).cycles_for(shape.outputs);
  const double saved = (method.cycles - apart) * static_cast<double>(shape.channels);
  return saved > least_task_cycles ? all - shape.outputs : all;
}

// How many pieces of work of `cycles` each make a task.
std::size_t worth_a_thread(double cycles) {
  return static_cast<std::size_t>(std::ceil(least_task_cycles / cycles));
}

std::size_t choose_strip(const TileShape& shape, std::size_t span, double span_cycles,
                         std::size_t threads) {
  if (!shape.interleaved) return 1;

  const std::size_t row_bytes =
      shape.phases.count() * (span + shape.phases.length()) * shape.real_size;
  const std::size_t strips_for_threads = divide_up(threads, divide_up(shape.outputs, span));
  const std::size_t share =
      std::max(divide_up(shape.channels, strips_for_threads), worth_a_thread(span_cycles));
  const std::size_t line = cache_line / shape.stored_size;
  const std::size_t wide =
      std::clamp(std::bit_floor(wide_strip_bytes / row_bytes), line, wide_strip);
  const std::size_t fits = std::max(wide, strip_bytes / row_bytes);
  const std::size_t strip = std::min({share, fits, largest_strip_bytes / row_bytes});
  if (strip < shape.lanes) return std::max<std::size_t>(strip, 1);
  // Strips of about equal width, in whole vectors or better still whole cache lines.
  const std::size_t even = divide_up(shape.channels, divide_up(shape.channels, strip));
  return round_up(even, strip >= line ? std::max(line, shape.lanes) : shape.lanes);
}

}  // namespace

Cuts choose_cuts(const TileShape& shape, Algorithm algorithm, std::size_t threads) {
  const Method method = cheapest_method(shape, algorithm);
  const std::size_t wanted = (shape.interleaved ? interleaved_span : planar_span);
  const std::size_t span =
      std::min(shape.outputs, round_up(divide_up(wanted, shape.phases.count()), method.outputs));
  const double cycles = method.cycles_for(span);
  const std::size_t strip = std::min(choose_strip(shape, span, cycles, threads), shape.channels);
  return {outputs_worth(method, shape, algorithm), method.fft_size, span, strip,
          worth_a_thread(cycles * static_cast<double>(strip))};
}

}  // namespace firth::dsp::native
