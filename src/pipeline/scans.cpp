#include "pipeline/scans.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "base/arithmetic.hpp"

namespace firth::pipeline {
namespace {

// Enough to be worth waking a thread for.
constexpr std::size_t scan_task_samples = 1U << 17U;

bool lies_frame_by_frame(ConstView view) {
  return view.channels > 1 && std::abs(view.channel_stride) < std::abs(view.frame_stride);
}

// Calls `visit(sample, channel)` in the order of memory.
template <class T, class Visit>
void for_each_sample(ConstView view, const Visit& visit) {
  const auto* const samples = static_cast<const T*>(view.data);
  const auto channels = static_cast<std::ptrdiff_t>(view.channels);
  const auto frames = static_cast<std::ptrdiff_t>(view.frames);
  const auto at = [&](std::ptrdiff_t channel, std::ptrdiff_t frame) {
    visit(samples[(channel * view.channel_stride) + (frame * view.frame_stride)], channel);
  };
  if (lies_frame_by_frame(view)) {
    for (std::ptrdiff_t frame = 0; frame < frames; ++frame) {
      for (std::ptrdiff_t channel = 0; channel < channels; ++channel) at(channel, frame);
    }
  } else {
    for (std::ptrdiff_t channel = 0; channel < channels; ++channel) {
      for (std::ptrdiff_t frame = 0; frame < frames; ++frame) at(channel, frame);
    }
  }
}

template <class Float>
bool count_not_finite_of(ConstView samples, std::span<std::uint64_t> counts, ThreadPool& pool) {
  // Most blocks have none, which all threads can find out together.
  std::atomic<bool> found = false;
  const std::size_t step = divide_up(scan_task_samples, samples.channels);
  pool.run(divide_up(samples.frames, step), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * step;
    int any = 0;
    for_each_sample<Float>(
        samples.slice_frames(first, std::min(step, samples.frames - first)),
        [&](Float sample, std::ptrdiff_t) { any |= static_cast<int>(!std::isfinite(sample)); });
    if (any != 0) found = true;
  });
  if (!found) return false;
  for_each_sample<Float>(samples, [&](Float sample, std::ptrdiff_t channel) {
    counts[channel] += std::isfinite(sample) ? 0 : 1;
  });
  return true;
}

}  // namespace

ConstView missing_as_nan(ConstView samples, std::int16_t missing, AlignedBuffer& memory) {
  memory.reserve(samples.channels * samples.frames * sizeof(float));
  auto* next = memory.as<float>();
  for_each_sample<std::int16_t>(samples, [&](std::int16_t value, std::ptrdiff_t /*channel*/) {
    *next++ =
        value == missing ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(value);
  });
  return dense_view(memory.data(), SampleType::float32, samples.channels, samples.frames,
                    lies_frame_by_frame(samples) ? Layout::interleaved : Layout::planar);
}

bool count_not_finite(ConstView samples, std::span<std::uint64_t> counts, ThreadPool& pool) {
  if (is_integer(samples.type)) return false;
  return samples.type == SampleType::float32 ? count_not_finite_of<float>(samples, counts, pool)
                                             : count_not_finite_of<double>(samples, counts, pool);
}

}  // namespace firth::pipeline
