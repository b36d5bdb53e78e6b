#include "dsp/stages/fir/opencl/tuning.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "opencl/nvidia.hpp"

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

// With a few parts in registers, a transform is longer or has more lanes than local memory holds.
// These were measured in float32 on an H100, whose compute units have as many registers as NVIDIA's
// others. Each is for taps from the first number up to the second.
struct FormInParts {
  std::size_t fewest_taps, most_taps;
  std::size_t points, lanes, parts;
  bool needs_split_sectors = false;  // It is only for frames that do not start on a sector.
};

// A GPU's cache holds sectors of this many bytes, and writing part of one is slow. Where frames do
// not start on sectors, as with 385 channels, more lanes leave fewer of them split between groups.
constexpr std::size_t sector_bytes = 32;

constexpr std::array<FormInParts, 6> forms_in_parts{{{1, 129, 256, 32, 2, true},
                                                     {130, 257, 256, 16, 2},
                                                     {258, 950, 256, 16, 4},
                                                     {951, 2400, 1024, 8, 2},
                                                     {2600, 7000, 4096, 1, 2},
                                                     {7001, 14400, 4096, 1, 4}}};
constexpr std::size_t registers_for_each_part = 64;
constexpr std::size_t most_registers = 255;

// Those forms and the ring take longer to compile, and have large work-groups or a long start. So
// they are for tiles with this many samples for each compute unit, and with this many blocks of
// each channel. The usual slices that cross the bus are that large only for GPUs of up to 42 units.
constexpr std::size_t large_tile_samples_per_unit = 96 << 10;
constexpr std::size_t least_blocks_in_parts = 4;

// For each compute unit: long enough for the samples to arrive, and short enough for them to stay
// in the cache. Drivers do not tell its size, and on the H100 and H200 it is known to be large.
constexpr std::size_t usual_prefetch_bytes = 16 << 10;
constexpr std::size_t hopper_prefetch_bytes = 48 << 10;

std::size_t least_large_tile(const DeviceInfo& device, SampleType real, Algorithm algorithm) {
  if (algorithm == Algorithm::large_fft) return 0;
  // The ring's fences and the limits on registers need NVIDIA's own compiler.
  const bool has_large_forms =
      real == SampleType::float32 && firth::opencl::has_nvidia_compiler(device);
  return has_large_forms ? device.compute_units * large_tile_samples_per_unit : SIZE_MAX;
}

// Whether the channels leave so few of the last work-group's lanes spare that narrower ones would
// gain nothing.
bool fill_lanes(std::size_t channels, std::size_t lanes) noexcept {
  return lanes <= channels && 5 * round_up(channels, lanes) <= 7 * channels;
}

std::size_t sums_for(Phases phases, std::size_t outputs) noexcept {
  return ((outputs - 1) * phases.decimate) + 1;
}

}  // namespace

std::size_t prefetch_bytes(const DeviceInfo& device) noexcept {
  const bool is_hopper =
      device.name.starts_with("NVIDIA H100") || device.name.starts_with("NVIDIA H200");
  return device.compute_units * (is_hopper ? hopper_prefetch_bytes : usual_prefetch_bytes);
}

std::size_t fft_step(std::size_t size, std::size_t taps) noexcept {
  const std::size_t valid = (2 * size) - taps + 1;
  return valid < step_alignment ? valid : round_down(valid, step_alignment);
}

Methods::Methods(const DeviceInfo& device, SampleType real, Algorithm algorithm,
                 std::size_t filters)
    : algorithm_(algorithm),
      real_bytes_(size_of(real)),
      local_bytes_(device.local_memory),
      largest_group_(
          std::min({device.max_group_size, device.max_group_shape[0], largest_useful_group})),
      least_large_tile_(least_large_tile(device, real, algorithm)),
      largest_held_fft_(device.max_allocation / (2 * real_bytes_ * filters)) {}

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

Method Methods::usual_for_rows(Phases phases, std::size_t outputs) const noexcept {
  if (algorithm_ == Algorithm::direct) return {};
  const bool few_taps = phases.taps <= std::max(most_direct_taps, phases.decimate);
  if (algorithm_ != Algorithm::fft && few_taps) return {};

  // Time goes with the points that each kernel of a transform moves.
  const std::size_t sums = sums_for(phases, outputs);
  const std::size_t largest = largest_points();
  const std::size_t smallest = std::max(largest / 2, fewest_group_points);
  Method best;
  std::pair<bool, std::size_t> least{true, std::numeric_limits<std::size_t>::max()};
  for (std::size_t points = largest; points >= smallest; points /= 2) {
    const std::size_t cost =
        points == most_group_points ? cost_in_largest_group : cost_in_smaller_group;
    for (std::size_t size = points, passes = 1; size <= largest_fft; size *= 16, passes += 2) {
      FftForm form = form_of(points);
      form.in_passes = passes > 1;
      if (2 * size < phases.taps || !allows(form)) continue;
      const std::size_t blocks = divide_up(sums, fft_step(size, phases.taps));
      const std::size_t time = blocks * size * (cost + ((passes - 1) * cost_of_pass));
      const std::pair rank{size > largest_held_fft_, time};
      if (rank >= least) continue;
      least = rank;
      best = {form, size};
    }
  }
  return best;
}

bool Methods::takes_large_forms(std::size_t channels, std::size_t sums) const noexcept {
  return !settled_ && channels * sums >= least_large_tile_;
}

std::optional<Method> Methods::in_parts(Layout layout, Phases phases, std::size_t channels,
                                        std::size_t outputs, bool splits_sectors) const noexcept {
  const std::size_t sums = sums_for(phases, outputs);
  if (!takes_large_forms(channels, sums)) return {};
  for (const auto& [fewest_taps, most_taps, points, lanes, parts, needs_split_sectors] :
       forms_in_parts) {
    const bool suits = (lanes > 1) == (layout == Layout::interleaved) &&
                       (splits_sectors || !needs_split_sectors) && fill_lanes(channels, lanes) &&
                       fewest_taps <= phases.taps && phases.taps <= most_taps &&
                       sums >= least_blocks_in_parts * fft_step(points * parts, phases.taps);
    std::optional<FftForm> form = suits ? fitting(points, lanes) : std::nullopt;
    if (!form) continue;
    form->parts = parts;
    form->may_decimate = phases.decimate > 1;
    form->registers = std::min(parts * registers_for_each_part, most_registers);
    return Method{*form, points * parts};
  }
  return {};
}

Method Methods::for_rows(Phases phases, std::size_t channels, std::size_t outputs) const noexcept {
  Method method = usual_for_rows(phases, outputs);
  if (method.fft_size == 0) return method;
  if (const auto large = in_parts(Layout::planar, phases, channels, outputs)) return *large;
  if (method.fft_size == 16 * method.form.points &&
      takes_large_forms(channels, sums_for(phases, outputs))) {
    method.form.in_ring = true;
    method.form.registers = registers_in_large_group;
    method.form.may_decimate = phases.decimate > 1;
  }
  return method;
}

std::optional<Method> Methods::for_interleaved(Phases phases, std::size_t channels,
                                               std::size_t outputs,
                                               std::size_t frame_stride) const noexcept {
  if (settled_ || algorithm_ == Algorithm::direct || phases.taps <= phases.decimate) return {};
  const bool splits_sectors = frame_stride * real_bytes_ % sector_bytes != 0;
  if (const auto large = in_parts(Layout::interleaved, phases, channels, outputs, splits_sectors)) {
    return large;
  }

  for (const auto& [bytes, points_per_tap] : interleavings) {
    const std::size_t points =
        std::max(std::bit_ceil(points_per_tap * (phases.taps - 1)), fewest_group_points);
    if (points > most_group_points) continue;
    std::size_t lanes = bytes / real_bytes_;
    while (!fill_lanes(channels, lanes)) lanes /= 2;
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
  const FftForm form = usual_for_rows(phases, outputs).form;
  std::vector<FftForm> forms;
  if (form.points != 0) forms.push_back(form);

  // Blocks shorter than the taps are filtered in partitions, and long ones may follow.
  if (form.points != 0 && outputs < phases.length()) {
    const FftForm other =
        form.in_passes ? form_of(form.points) : usual_for_rows(phases, long_block).form;
    if (other.in_passes != form.in_passes) forms.push_back(other);
  }
  algorithm_ = forms.empty() ? Algorithm::direct : Algorithm::fft;
  return settled_.emplace(std::move(forms));
}

}  // namespace firth::dsp::opencl
