#include "schedule/opencl_executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "opencl/nvidia.hpp"
#include "opencl/state.hpp"

namespace firth::schedule {
namespace {

// Rows start on a 128-byte memory transaction.
constexpr std::size_t row_alignment = 32;

// Kernels on this much run for long enough that the gaps between them count for little.
constexpr std::uint64_t most_scratch_bytes = 256 << 20;

// On this much, a recursive filter has enough long stretches to fill a large GPU.
constexpr std::uint64_t most_long_scratch_bytes = std::uint64_t{2} << 30;

std::shared_ptr<ProgramCache> programs_for(const Device& device, const ExecutorOptions& options) {
  auto known = options.programs ? options.programs : ProgramCache::shared_if_open(device);
  if (!options.queue) return known ? known : std::make_shared<ProgramCache>(Context(device));
  auto* const context = options.queue->native_context();
  if (known && known->context().native() == context) return known;
  return std::make_shared<ProgramCache>(Context::from_native(context));
}

// Work on host memory does not wait behind that of others in the shared context.
Queue queue_for(const std::shared_ptr<ProgramCache>& programs, const ExecutorOptions& options) {
  if (options.queue) return *options.queue;
  const Context& context = programs->context();
  const bool is_shared = programs == ProgramCache::shared_if_open(context.device());
  return is_shared ? context.make_queue() : context.queue();
}

}  // namespace

OpenClExecutor::OpenClExecutor(const Device& device, const ExecutorOptions& options)
    : host_(options),
      programs_(programs_for(device, options)),
      queue_(queue_for(programs_, options)),
      staging_(context(), queue_, host_.pool(), options.most_copying_threads) {}

Samples OpenClExecutor::rows(Memory& memory, SampleType type, std::size_t channels,
                             std::size_t frames) const {
  const std::size_t stride = round_up(frames, row_alignment);
  reserve(memory.device, channels * stride * size_of(type));
  Samples rows = Samples::rows(nullptr, type, channels, frames, stride);
  rows.buffer = &memory.device;
  return rows;
}

std::size_t OpenClExecutor::group_size(std::size_t wanted) const {
  return std::bit_floor(std::min({wanted, info().max_group_size, info().max_group_shape[0]}));
}

std::size_t OpenClExecutor::group_size(std::size_t wanted, const Kernel& kernel) const {
  // NVIDIA's driver answers 256 for any kernel, and launches every group whose registers fit.
  if (opencl::has_nvidia_compiler(info())) return group_size(wanted);
  return group_size(
      std::clamp<std::size_t>(kernel.info(queue_.device()).max_group_size, 1, wanted));
}

std::size_t OpenClExecutor::group_size(std::size_t wanted, const Program& program) const {
  for (const std::string& name : program.kernel_names()) {
    wanted = group_size(wanted, program.kernel(name));
  }
  return wanted;
}

std::size_t OpenClExecutor::most_rows(SampleType type, std::size_t frames) const {
  const std::size_t stride = round_up(std::max<std::size_t>(frames, 1), row_alignment);
  return info().max_allocation / (stride * size_of(type));
}

std::size_t OpenClExecutor::scratch_bytes() const {
  return std::min<std::size_t>(most_scratch_bytes, long_scratch_bytes());
}

std::size_t OpenClExecutor::long_scratch_bytes() const {
  return std::min({most_long_scratch_bytes, info().max_allocation, info().global_memory / 32});
}

std::size_t OpenClExecutor::batch_samples(SampleType real) const {
  return std::max(scratch_bytes() / 2, long_scratch_bytes() / 4) / size_of(real);
}

void OpenClExecutor::reserve(RawBuffer& buffer, std::size_t bytes) const {
  if (buffer.size() >= bytes) return;
  if (bytes > info().max_allocation) {
    throw OutOfMemory(fmt::format(
        "this job needs {} in one buffer, and the largest on {} is {}; use {}", byte_size(bytes),
        name(), byte_size(info().max_allocation), option_name("device", "cpu")));
  }
  // Scratch that has had to grow once is rounded up, so that it need not grow for every size.
  const bool rounds = !buffer.empty() && std::bit_ceil(bytes) <= scratch_bytes();
  buffer = {};
  buffer = context().allocate<std::byte>(rounds ? std::bit_ceil(bytes) : bytes);
}

OpenClExecutor::Buffers& OpenClExecutor::next_buffers(Traffic traffic) noexcept {
  if (traffic == Traffic::in_line) return in_line_;
  return overlapped_[next_++ % overlapped_.size()];
}

// Packing closes the gaps but keeps the order, which the device changes far more quickly.
Samples OpenClExecutor::stand_in(const Samples& samples, RawBuffer& buffer) const {
  if (samples.buffer != nullptr) return samples;
  reserve(buffer, samples.packed_bytes());
  Samples there = Samples::of(samples.packed_at(nullptr));
  there.buffer = &buffer;
  there.centred = samples.centred;
  return there;
}

Samples OpenClExecutor::send(const Samples& in, Buffers& buffers, Traffic traffic) {
  const Samples there = stand_in(in, buffers.in);
  Event sent;
  if (in.buffer == nullptr && in.frames > 0) {
    sent = staging_.upload(in.view(), buffers.in, traffic, buffers.computed);
  }
  if (traffic == Traffic::overlapped) queue_.barrier({sent, buffers.fetched});
  return there;
}

void OpenClExecutor::fetch(const Samples& out, Buffers& buffers, Traffic traffic) {
  if (traffic == Traffic::overlapped) buffers.computed = queue_.barrier();
  if (out.buffer != nullptr || out.frames == 0) return;
  const Event fetched = staging_.download(buffers.out, out.view(), traffic, buffers.computed);
  if (traffic == Traffic::overlapped) buffers.fetched = fetched;
}

std::shared_ptr<ProgramCache> open_only_device(const DeviceSelection& selection) {
  const std::vector<Target> targets = selection.targets({});
  return targets.size() == 1 && targets.front() ? programs_for(*targets.front(), {}) : nullptr;
}

bool can_reach(const Queue& queue, const RawBuffer& buffer) {
  return buffer.memory().context->handle.get() == queue.native_context();
}

}  // namespace firth::schedule
