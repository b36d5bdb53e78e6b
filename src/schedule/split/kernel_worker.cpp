#include "schedule/split/kernel_worker.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::schedule {
namespace {

using Role = CallArgument::Role;

// Larger tiles would save no time worth their memory.
constexpr std::uint64_t most_tile_bytes = std::uint64_t{256} << 20;

// A tile leaves most of the device's memory to its driver, and to other programs.
constexpr std::uint64_t tiles_in_memory = 4;

// About what a tile of no size costs: an upload, a launch and a download, each waited for.
constexpr double tile_overhead_seconds = 100e-6;

// Each tile downloads and compares all of a merged array, at about this speed.
constexpr double merged_bytes_per_second = 2e9;

// The guess is slow on purpose, so that first tiles are small and measurement soon takes over.
// Only its ratio between devices counts, and a GPU's compute unit has many more lanes than a core.
double guess_seconds_per_item(const DeviceInfo& device) {
  constexpr double seconds_on_a_core = 1e-4;
  constexpr double cores_in_a_gpu_unit = 8;
  const auto units = static_cast<double>(std::max<std::size_t>(device.compute_units, 1));
  return seconds_on_a_core / units / (device.type == DeviceType::cpu ? 1 : cores_in_a_gpu_unit);
}

// What the split arrays may take on a device.
std::uint64_t split_room(const DeviceInfo& device, const KernelCall& call) noexcept {
  std::uint64_t room = device.global_memory;
  for (const CallArgument& array : call.arguments()) {
    if (array.role == Role::whole) room -= std::min<std::uint64_t>(room, array.bytes());
  }
  return std::min(device.max_allocation, room / tiles_in_memory);
}

// The work-items in some rows of a job, in three dimensions.
Range items_of_rows(const Range& job, std::size_t rows) noexcept {
  std::array sizes = job.sizes();
  sizes[job.dimensions() - 1] = rows;
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace

KernelWorker::KernelWorker(OpenClExecutor& executor, const KernelSource& source, Waiting waiting)
    : executor_(&executor),
      source_(&source),
      waiting_(waiting),
      program_(source.build(executor.context())),
      kernel_(program_.kernel(source.kernel_name())),
      seconds_per_item_(guess_seconds_per_item(executor.info())) {}

Pace KernelWorker::begin(const KernelCall& call) noexcept {
  const std::uint64_t room = split_room(executor_->info(), call);
  holds_all_rows_ = call.split_bytes() <= room;
  most_rows_ = call.rows_within(std::min(room, most_tile_bytes));
  items_done_ = 0;
  busy_seconds_ = 0;
  double overhead = tile_overhead_seconds;
  for (const CallArgument& array : call.arguments()) {
    if (array.is_merged()) overhead += static_cast<double>(array.bytes()) / merged_bytes_per_second;
  }
  return {.overhead = overhead,
          .per_unit = seconds_per_item_ * call.items_in(call.unit_rows()),
          .most_units = std::max<std::size_t>(most_rows_ / call.unit_rows(), 1)};
}

void KernelWorker::run(const KernelCall& call, UnitRange rows) {
  const Stopwatch clock;
  if (items_done_ == 0) upload_whole_arrays(call);
  for (const CallArgument& array : call.arguments()) {
    if (array.role != Role::split) continue;
    executor_->reserve(buffers_[array.buffer],
                       array.tile_bytes(holds_all_rows_ ? call.rows() : rows.count));
    if (array.input != nullptr) upload_rows(call, array, rows);
  }
  launch(call, rows);
  download(call, rows);
  items_done_ += call.items_in(rows.count);
  busy_seconds_ += clock.seconds();
  if (busy_seconds_ > 0) seconds_per_item_ = busy_seconds_ / items_done_;
}

void KernelWorker::upload_whole_arrays(const KernelCall& call) {
  buffers_.resize(call.arguments().size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.role != Role::whole || array.buffer != i) continue;
    // The size is exact, since a `constant` parameter refuses a buffer that is too large.
    if (buffers_[i].size() != array.bytes()) buffers_[i] = {};
    executor_->reserve(buffers_[i], array.bytes());
    executor_->queue().write(buffers_[i], 0,
                             {static_cast<const std::byte*>(array.input), array.bytes()});
  }
}

// The buffer gets the rows before the array's start, those within it, and those past its end.
void KernelWorker::upload_rows(const KernelCall& call, const CallArgument& array,
                               UnitRange rows) const {
  const std::size_t end = rows.first + rows.count + array.halo.after;
  const std::size_t early = array.halo.before - std::min(array.halo.before, rows.first);
  const std::size_t late = end - std::min(end, call.rows());
  const std::size_t first = rows.first + early - array.halo.before;
  const std::size_t within = end - late - first;

  const auto write = [&](std::size_t row, std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    executor_->queue().write(buffers_[array.buffer], (row_in_buffer(rows) + row) * array.row_bytes,
                             bytes);
  };
  write(0, call.rows_beyond(array, -static_cast<std::ptrdiff_t>(early), early));
  write(early, {static_cast<const std::byte*>(array.input) + (first * array.row_bytes),
                within * array.row_bytes});
  write(early + within, call.rows_beyond(array, static_cast<std::ptrdiff_t>(call.rows()), late));
}

void KernelWorker::launch(const KernelCall& call, UnitRange rows) {
  const std::span<const detail::Parameter> parameters = detail::signature_of(kernel_).parameters;
  std::vector<detail::Argument> arguments;
  std::vector<std::uint64_t> bytes_before;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const CallArgument& given = call.arguments()[i];
    arguments.push_back(given.argument);
    if (given.role != Role::value) arguments.back().data = &buffers_[given.buffer].memory();
    if (!holds_all_rows_ && parameters[i].space == detail::AddressSpace::global) {
      bytes_before.push_back(rows.first * given.row_bytes);
    }
  }
  for (const std::uint64_t& bytes : bytes_before) arguments.push_back(detail::describe(bytes));
  if (!holds_all_rows_ && kernel_for_parts_.native() == nullptr) {
    kernel_for_parts_ = source_->build_for_parts(executor_->context(), parameters);
  }

  const auto run_rows = [&](std::size_t first, std::size_t count, const Range& group) {
    if (count == 0) return;
    const Launch items{.global = items_of_rows(call.global(), count),
                       .group = group,
                       .offset = offsets_for(call.global(), first)};
    const Event ran = detail::submit(holds_all_rows_ ? kernel_ : kernel_for_parts_,
                                     executor_->queue(), items, arguments);
    waiting_ == Waiting::sleeping ? ran.wait_sleeping() : ran.wait();
  };
  const std::size_t grouped = round_down(rows.count, call.step());
  run_rows(rows.first, grouped, call.group());
  run_rows(rows.first + grouped, rows.count - grouped, {1, 1, 1});
}

// Whatever can fail comes before the first byte is copied, since a tile that is done again
// elsewhere must find its inputs as they were.
void KernelWorker::download(const KernelCall& call, UnitRange rows) const {
  std::vector<std::pair<const CallArgument*, Mapping<std::byte>>> results;
  for (const CallArgument& array : call.arguments()) {
    if (array.output == nullptr) continue;
    const std::size_t bytes = array.is_merged() ? array.bytes() : rows.count * array.row_bytes;
    results.emplace_back(&array, executor_->queue().map(buffers_[array.buffer],
                                                        row_in_buffer(rows) * array.row_bytes,
                                                        bytes, Access::read_only));
  }
  for (const auto& [array, result] : results) {
    if (array->is_merged()) {
      call.merge(*array, result);
    } else {
      std::ranges::copy(result,
                        static_cast<std::byte*>(array->output) + (rows.first * array->row_bytes));
    }
  }
}

}  // namespace firth::schedule
