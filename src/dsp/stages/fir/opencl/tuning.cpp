#include "dsp/stages/fir/opencl/tuning.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

namespace firth::dsp::opencl {
namespace {

// Up to this many taps, direct sums keep up with memory.
constexpr std::size_t most_direct_taps = 16;

// The time for each point. Fewer of the largest work-groups fit a compute unit, which hides less of
// their waiting. A pass through the scratch buffer is bound by memory.
constexpr std::size_t cost_in_largest_group = 6;
constexpr std::size_t cost_in_smaller_group = 5;
constexpr std::size_t cost_of_pass = 7;

// Blocks that start on a whole memory transaction are worth a little more overlap.
constexpr std::size_t step_alignment = 32;

// Kernels count the frames of a transform in 32 bits. This leaves a choice for the most taps.
constexpr std::size_t largest_fft = std::size_t{1} << 24;

// Outputs enough that the size of a transform is chosen by the taps alone.
constexpr std::size_t long_block = 4 * largest_fft;

constexpr std::size_t fewest_group_points = 256;

// Room for what a compiler may add to a kernel's local memory.
constexpr std::size_t local_reserve = 256;

struct Interleaving {
  std::size_t bytes;           // Of a frame, that a work-group's lanes span.
  std::size_t points_per_tap;  // At least. With 1, up to half of a block is overlap.
};

// Quickest first. Memory delivers at least 32 bytes at once, so narrower lanes waste some.
constexpr std::array<Interleaving, 5> interleavings{{{64, 2}, {32, 2}, {64, 1}, {32, 1}, {16, 1}}};

// Larger work-groups have a compute unit to themselves, and nothing hides their waiting.
constexpr std::size_t largest_useful_group = 512;

// In float32, these spill next to nothing, and let a compute unit hold three groups of 256
// work-items or two of 512. Left to itself, a compiler may take so many that it holds one.
constexpr std::size_t registers_in_small_group = 80;
constexpr std::size_t registers_in_large_group = 64;

// For each compute unit: long enough for the samples to arrive, and short enough for them to stay
// in the cache. Drivers do not tell its size, and on the H100 and H200 it is known to be large.
constexpr std::size_t usual_lookahead = 16 << 10;
constexpr std::size_t hopper_lookahead = 48 << 10;

}  // namespace

std::size_t lookahead_bytes(const DeviceInfo& device) noexcept {
  const bool is_hopper =
      device.name.starts_with("NVIDIA H100") || device.name.starts_with("NVIDIA H200");
  return device.compute_units * (is_hopper ? hopper_lookahead : usual_lookahead);
}

std::size_t fft_step(std::size_t size, std::size_t taps) noexcept {
  const std::size_t valid = (2 * size) - taps + 1;
  return valid < step_alignment ? valid : round_down(valid, step_alignment);
}

Methods::Methods(const DeviceInfo& device, SampleType real, Algorithm algorithm)
    : algorithm_(algorithm),
      real_bytes_(size_of(real)),
      local_bytes_(device.local_memory),
      largest_group_(
          std::min({device.max_group_size, device.max_group_shape[0], largest_useful_group})) {}

FftForm Methods::form_of(std::size_t points, std::size_t lanes) const noexcept {
  FftForm form{.points = points, .lanes = lanes};
  if (real_bytes_ == sizeof(float)) {
    form.registers =
        form.group() < largest_useful_group ? registers_in_small_group : registers_in_large_group;
  }
  return form;
}

std::optional<FftForm> Methods::fitting(std::size_t points, std::size_t lanes) const noexcept {
  FftForm form = form_of(points, lanes);
  const std::size_t half_bytes = (points + (points / 16)) * lanes * real_bytes_;
  if (form.group() > largest_group_ || half_bytes + local_reserve > local_bytes_) return {};
  form.in_halves = (2 * half_bytes) + local_reserve > local_bytes_;
  return form;
}

std::size_t Methods::largest_points() const noexcept {
  std::size_t points = most_group_points;
  for (; points > fewest_group_points; points /= 2) {
    const std::optional<FftForm> form = fitting(points, 1);
    if (form && !form->in_halves) break;
  }
  return points;
}

bool Methods::allows(const FftForm& form) const noexcept {
  return !settled_ || std::ranges::find(*settled_, form) != settled_->end();
}

Method Methods::for_rows(Phases phases, std::size_t outputs) const noexcept {
  if (algorithm_ == Algorithm::direct) return {};
  const bool few_taps = phases.taps <= std::max(most_direct_taps, phases.decimate);
  if (algorithm_ != Algorithm::fft && few_taps) return {};

  // Time goes with the points that each kernel of a transform moves.
  const std::size_t sums = ((outputs - 1) * phases.decimate) + 1;
  const std::size_t largest = largest_points();
  const std::size_t smallest = std::max(largest / 2, fewest_group_points);
  Method best;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (std::size_t points = largest; points >= smallest; points /= 2) {
    const std::size_t cost =
        points == most_group_points ? cost_in_largest_group : cost_in_smaller_group;
    for (std::size_t size = points, passes = 1; size <= largest_fft; size *= 16, passes += 2) {
      FftForm form = form_of(points);
      form.in_passes = passes > 1;
      if (2 * size < phases.taps || !allows(form)) continue;
      const std::size_t blocks = divide_up(sums, fft_step(size, phases.taps));
      const std::size_t time = blocks * size * (cost + ((passes - 1) * cost_of_pass));
      if (time >= least) continue;
      least = time;
      best = {form, size};
    }
  }
  return best;
}

std::optional<Method> Methods::for_interleaved(Phases phases, std::size_t channels) const noexcept {
  if (settled_ || algorithm_ == Algorithm::direct || phases.taps <= phases.decimate) return {};

  for (const auto& [bytes, points_per_tap] : interleavings) {
    const std::size_t points =
        std::max(std::bit_ceil(points_per_tap * (phases.taps - 1)), fewest_group_points);
    if (points > most_group_points) continue;
    const std::size_t lanes = std::min(bytes / real_bytes_, std::bit_floor(channels));
    if (const std::optional<FftForm> form = fitting(points, lanes)) return Method{*form, points};
  }
  return {};
}

bool Methods::rule_out(const FftForm& too_large) noexcept {
  if (too_large.points == fewest_group_points && too_large.lanes == 1) return false;
  largest_group_ = too_large.group() / 2;
  settled_.reset();
  return true;
}

std::vector<FftForm> Methods::settle_on(Phases phases, std::size_t outputs) {
  const FftForm form = for_rows(phases, outputs).form;
  std::vector<FftForm> forms;
  if (form.points != 0) forms.push_back(form);

  // Blocks shorter than the taps are filtered in partitions, and long ones may follow.
  if (form.points != 0 && outputs < phases.length()) {
    const FftForm other = form.in_passes ? form_of(form.points) : for_rows(phases, long_block).form;
    if (other.in_passes != form.in_passes) forms.push_back(other);
  }
  algorithm_ = forms.empty() ? Algorithm::direct : Algorithm::fft;
  return settled_.emplace(std::move(forms));
}

}  // namespace firth::dsp::opencl
