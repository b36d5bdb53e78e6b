#include "schedule/split/kernel_worker.hpp"

#include <algorithm>
#include <array>
#include <cstring>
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

// The guess is slow on purpose, so that first tiles are small and measurement soon takes over.
// Only its ratio between devices counts, and a GPU's compute unit has many more lanes than a core.
double guess_seconds_per_item(const DeviceInfo& device) {
  constexpr double seconds_on_a_core = 1e-4;
  constexpr double cores_in_a_gpu_unit = 8;
  const auto units = static_cast<double>(std::max<std::size_t>(device.compute_units, 1));
  return seconds_on_a_core / units / (device.type == DeviceType::cpu ? 1 : cores_in_a_gpu_unit);
}

std::size_t largest_divisor(std::size_t value, std::size_t limit) noexcept {
  std::size_t divisor = std::max<std::size_t>(limit, 1);
  while (value % divisor != 0) --divisor;
  return divisor;
}

Range range_of(const std::array<std::size_t, 3>& sizes, std::size_t dimensions) noexcept {
  const auto [x, y, z] = sizes;
  if (dimensions == 1) return {x};
  return dimensions == 2 ? Range(x, y) : Range(x, y, z);
}

Range with_rows(const Range& range, std::size_t rows) noexcept {
  std::array sizes = range.sizes();
  sizes[range.dimensions() - 1] = rows;
  return range_of(sizes, range.dimensions());
}

}  // namespace

KernelWorker::KernelWorker(OpenClExecutor& executor, Kernel kernel, Waiting waiting)
    : executor_(&executor),
      kernel_(std::move(kernel)),
      waiting_(waiting),
      largest_group_(std::min(usual_group, kernel_.info().max_group_size)),
      seconds_per_item_(guess_seconds_per_item(executor.info())) {}

Pace KernelWorker::begin(const KernelCall& call) noexcept {
  items_done_ = 0;
  busy_seconds_ = 0;
  return {.overhead = tile_overhead_seconds,
          .per_unit = seconds_per_item_ * call.items_in(call.step()),
          .most_units = most_rows(call) / call.step()};
}

std::size_t KernelWorker::most_rows(const KernelCall& call) const noexcept {
  const DeviceInfo& device = executor_->info();
  std::uint64_t room = device.global_memory;
  for (const CallArgument& array : call.arguments()) {
    if (array.role == Role::whole) room -= std::min<std::uint64_t>(room, array.bytes());
  }
  return call.rows_within(
      std::min({most_tile_bytes, device.max_allocation, room / tiles_in_memory}));
}

void KernelWorker::upload_whole_arrays(const KernelCall& call) {
  buffers_.resize(call.arguments().size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.role != Role::whole) continue;
    // The size is exact, since a `constant` parameter refuses a buffer that is too large.
    if (buffers_[i].size() != array.bytes()) buffers_[i] = {};
    executor_->reserve(buffers_[i], array.bytes());
    executor_->queue().write(buffers_[i], 0,
                             {static_cast<const std::byte*>(array.input), array.bytes()});
  }
}

void KernelWorker::run(const KernelCall& call, UnitRange rows) {
  const Stopwatch clock;
  if (items_done_ == 0) upload_whole_arrays(call);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.role != Role::split) continue;
    executor_->reserve(buffers_[i], array.tile_bytes(rows.count));
    if (array.input != nullptr) upload_rows(call, array, buffers_[i], rows);
  }
  launch(call, rows);
  download(call, rows);
  items_done_ += call.items_in(rows.count);
  busy_seconds_ += clock.seconds();
  if (busy_seconds_ > 0) seconds_per_item_ = busy_seconds_ / items_done_;
}

// The buffer gets the rows before the array's start, those within it, and those past its end.
void KernelWorker::upload_rows(const KernelCall& call, const CallArgument& array,
                               const RawBuffer& buffer, UnitRange rows) const {
  const std::size_t end = rows.first + rows.count + array.halo.after;
  const std::size_t early = array.halo.before - std::min(array.halo.before, rows.first);
  const std::size_t late = end - std::min(end, call.rows());
  const std::size_t first = rows.first + early - array.halo.before;
  const std::size_t within = end - late - first;

  const auto write = [&](std::size_t row, std::span<const std::byte> bytes) {
    if (!bytes.empty()) executor_->queue().write(buffer, row * array.row_bytes, bytes);
  };
  write(0, call.rows_beyond(array, -static_cast<std::ptrdiff_t>(early), early));
  write(early, {static_cast<const std::byte*>(array.input) + (first * array.row_bytes),
                within * array.row_bytes});
  write(early + within, call.rows_beyond(array, static_cast<std::ptrdiff_t>(call.rows()), late));
}

// The group is the same for every tile. Left to the driver it would follow the factors of each
// tile's size, and PoCL compiles a kernel anew for each group that it meets.
Range KernelWorker::group_for(const KernelCall& call) const noexcept {
  if (call.group().dimensions() != 0) return call.group();
  const std::size_t dimensions = call.global().dimensions();
  const std::size_t width = dimensions == 1 ? call.step() : call.global().sizes()[0];
  return range_of({largest_divisor(width, largest_group_), 1, 1}, dimensions);
}

void KernelWorker::launch(const KernelCall& call, UnitRange rows) const {
  const std::uint64_t start = rows.first;
  std::vector<detail::Argument> arguments;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& given = call.arguments()[i];
    detail::Argument& argument = arguments.emplace_back(given.argument);
    if (given.role == Role::tile_start) argument.data = &start;
    if (argument.kind == detail::Argument::Kind::buffer) argument.data = &buffers_[i].memory();
  }
  const auto run_items = [&](const Launch& items) {
    const Event ran = detail::submit(kernel_, executor_->queue(), items, arguments);
    waiting_ == Waiting::sleeping ? ran.wait_sleeping() : ran.wait();
  };

  const std::size_t grouped = round_down(rows.count, call.step());
  if (grouped > 0) {
    run_items({.global = with_rows(call.global(), grouped), .group = group_for(call)});
  }
  // Only the last tile of one dimension can end amid a group, and only amid one of firth's choice.
  if (grouped < rows.count) {
    run_items({.global = rows.count - grouped, .group = 1, .offset = grouped});
  }
}

// Whatever can fail comes before the first byte is copied, since a tile that is done again
// elsewhere must find its inputs as they were.
void KernelWorker::download(const KernelCall& call, UnitRange rows) const {
  std::vector<std::pair<std::byte*, Mapping<std::byte>>> results;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.output == nullptr) continue;
    results.emplace_back(
        static_cast<std::byte*>(array.output) + (rows.first * array.row_bytes),
        executor_->queue().map(buffers_[i], 0, rows.count * array.row_bytes, Access::read_only));
  }
  for (const auto& [place, result] : results) std::memcpy(place, result.data(), result.size());
}

}  // namespace firth::schedule
