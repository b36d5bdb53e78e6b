#include "dsp/chain/chain_worker.hpp"

#include <algorithm>

#include "base/copy_samples.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::dsp {
namespace {

// The sizes of a slice. None depends on the number of threads, so that results do not either.
struct SliceSizes {
  std::size_t usual_samples;
  std::size_t overlaps;      // A slice is this many times as long as what it goes over again,
  std::size_t most_samples;  // unless it would then be larger than this.
};

// What lies between two stages should stay in the last-level cache.
constexpr SliceSizes cpu_slices{std::size_t{1} << 20, 32, std::size_t{64} << 20};

// A slice takes milliseconds on the bus, which dwarf the cost of its commands, yet stays in the
// device's cache, and the first starts soon. The largest holds a whole probe at 20,000 taps.
constexpr SliceSizes bus_slices{std::size_t{4} << 20, 4, std::size_t{32} << 20};

// Threads copy larger slices to pinned memory more quickly, which pays once a block has this many
// of them. Samples that need no copy keep the bus busier in the usual slices.
constexpr std::size_t largest_copied_slice_bytes = std::size_t{32} << 20;
constexpr std::size_t least_large_slices = 16;

SliceSizes slices_on(schedule::OpenClExecutor& device, const Conversion& conversion,
                     const Samples& in) {
  const SampleType widest = conversion.has_float64() ? SampleType::float64 : SampleType::float32;
  const std::size_t room = device.batch_samples(widest);
  // If nothing crosses the bus, then the fewer slices the better.
  if (in.buffer != nullptr) return {room, 0, room};
  SliceSizes sizes = bus_slices;
  sizes.most_samples = std::min(sizes.most_samples, room);
  const std::size_t share = in.channels * in.frames / least_large_slices;
  // Half the block stands for any slice. A planar one has gaps, and so is copied even if pinned.
  const Samples slice = in.slice_frames(0, in.frames / 2);
  if (share > sizes.usual_samples && !device.staging().goes_straight(slice.view())) {
    const std::size_t stored = std::max(size_of(conversion.in), size_of(conversion.out));
    sizes.usual_samples = std::min(share, largest_copied_slice_bytes / stored);
  }
  return sizes;
}

// Room for samples in the shape of `samples`.
Samples room_like(const Samples& samples, AlignedBuffer& memory) {
  memory.reserve(samples.packed_bytes());
  return Samples::of(samples.packed_at(memory.data()));
}

}  // namespace

ChainWorker::ChainWorker(const Stage& chain, const Binding& binding)
    : chain_(&chain),
      executor_(&binding.executor),
      conversion_(binding.conversion),
      slice_samples_(binding.overrides.slice_samples),
      overlap_(chain.overlap()),
      samples_per_frame_(chain.widest_frame()),
      bound_(chain.bind(binding)),
      counts_(chain.out_channels()) {}

std::size_t ChainWorker::slice_frames(const Samples& in) const {
  schedule::OpenClExecutor* const device = executor_->opencl();
  const bool crosses_bus = device != nullptr && in.buffer == nullptr;
  if (!crosses_bus && !chain_->has_inner_stages()) return in.frames;

  SliceSizes sizes = device == nullptr ? cpu_slices : slices_on(*device, conversion_, in);
  if (slice_samples_) sizes = {*slice_samples_, 0, *slice_samples_};
  const auto frames_in = [&](std::size_t samples) {
    return std::max<std::size_t>(
        static_cast<std::size_t>(static_cast<double>(samples) / samples_per_frame_), 1);
  };
  const std::size_t longest =
      std::min(std::max(frames_in(sizes.usual_samples), sizes.overlaps * overlap_),
               frames_in(sizes.most_samples));
  return divide_up(in.frames, divide_up(in.frames, longest));
}

// Calls `function`, and then waits until the host's memory has been read and written.
template <class Function>
void ChainWorker::with_transfers(const Function& function) {
  schedule::OpenClExecutor* const device = executor_->opencl();
  if (device == nullptr) return function();
  try {
    function();
    device->staging().finish();
  } catch (...) {
    device->staging().abandon();
    throw;
  }
}

template <class Function>
void ChainWorker::in_executor_memory(const Samples& in, const Samples& out, bool is_one_of_several,
                                     const Function& function) {
  schedule::OpenClExecutor* const device = executor_->opencl();
  if (device == nullptr) return function(in, out);
  const bool overlaps = is_one_of_several && in.buffer == nullptr;
  device->on_device(in, out, overlaps ? schedule::Traffic::overlapped : schedule::Traffic::in_line,
                    function);
}

void ChainWorker::start_at(std::uint64_t output) {
  bound_->start_at(output);
  position_ = chain_->first_input(output);
}

void ChainWorker::process(const Samples& in, const Samples& out) {
  process_in_slices(in, out, slice_frames(in));
}

void ChainWorker::process_in_slices(const Samples& in, const Samples& out, std::size_t length) {
  const std::uint64_t first_wanted = chain_->outputs_after(position_ + in.frames) - out.frames;
  with_transfers([&] {
    for (std::size_t first = 0, written = 0; first < in.frames; first += length) {
      const std::size_t count = std::min(length, in.frames - first);
      const std::size_t due =
          std::max(chain_->outputs_after(position_ + count), first_wanted) - first_wanted;
      in_executor_memory(in.slice_frames(first, count), out.slice_frames(written, due - written),
                         length < in.frames, [&](const Samples& from, const Samples& to) {
                           bound_->process(position_, from, to);
                         });
      position_ += count;
      written = due;
    }
  });
}

void ChainWorker::catch_up(const Samples& in) {
  process(in, {.type = conversion_.out, .channels = chain_->out_channels()});
}

void ChainWorker::finish(const Samples& out) {
  with_transfers([&] {
    in_executor_memory({}, out, false, [&](const Samples& /*none*/, const Samples& to) {
      bound_->finish(position_, to);
    });
  });
}

std::vector<double> ChainWorker::save() {
  std::vector<double> state;
  bound_->save(position_, state);
  return state;
}

void ChainWorker::restore(std::uint64_t position, std::span<const double> state) {
  bound_->restore(position, state);
  position_ = position;
}

Samples ChainWorker::copy_of(const Samples& block, AlignedBuffer& host_memory) {
  if (block.buffer != nullptr) {
    if (!converter_) converter_ = make_converter(*executor_, conversion_);
    const Samples rows = executor_->rows(copy_, conversion_.real, block.channels, block.frames);
    converter_->copy(block, rows);
    return rows;
  }
  Samples copy = room_like(block, host_memory);
  copy.centred = block.centred;
  copy_samples(block.view(), copy.view(), executor_->host().pool());
  return copy;
}

void ChainWorker::warm_up(Samples in, Samples out) {
  // Two slices are enough to make those of a longer block overlap their transfers.
  const std::size_t length = slice_frames(in);
  const std::size_t block_frames = std::min(in.frames, 2 * length);
  bound_->prepare(length);
  start_at(0);

  AlignedBuffer in_memory;
  AlignedBuffer out_memory;
  in.frames = std::max(block_frames, cpu_slices.usual_samples / in.channels);
  in = room_like(in, in_memory);
  std::fill_n(in_memory.as<std::byte>(), in.packed_bytes(), std::byte{0});
  while (chain_->outputs_after(position_) == 0) catch_up(in);
  out.frames = chain_->outputs_after(position_ + block_frames) - chain_->outputs_after(position_);
  process_in_slices(in.slice_frames(0, block_frames), room_like(out, out_memory), length);
  std::ranges::fill(fetch_counts(), ChannelCounts{});
}

std::span<ChannelCounts> ChainWorker::fetch_counts() {
  bound_->collect_counts(counts_);
  return counts_;
}

}  // namespace firth::dsp
