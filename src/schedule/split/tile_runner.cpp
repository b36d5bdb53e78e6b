#include "schedule/split/tile_runner.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/arithmetic.hpp"

namespace firth::schedule {
namespace {

using Role = CallArgument::Role;

// Larger tiles would save no time worth their memory.
constexpr std::uint64_t most_tile_bytes = std::uint64_t{256} << 20;

// A tile leaves most of the device's memory to its driver, and to other programs.
constexpr std::uint64_t tiles_in_memory = 4;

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

TileRunner::TileRunner(Context context, Kernel kernel, Waiting waiting)
    : context_(std::move(context)),
      kernel_(std::move(kernel)),
      waiting_(waiting),
      largest_group_(std::min(usual_group, kernel_.info().max_group_size)) {}

std::size_t TileRunner::most_rows(const KernelCall& call) const noexcept {
  const DeviceInfo& device = context_.device().info();
  std::uint64_t room = device.global_memory;
  for (const CallArgument& array : call.arguments()) {
    if (array.role == Role::whole) room -= std::min<std::uint64_t>(room, array.bytes());
  }
  return call.rows_within(
      std::min({most_tile_bytes, device.max_allocation, room / tiles_in_memory}));
}

void TileRunner::begin(const KernelCall& call) {
  buffers_.resize(call.arguments().size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.role != Role::whole) continue;
    // The size is exact, since a `constant` parameter refuses a buffer that is too large.
    if (buffers_[i].size() != array.bytes()) {
      buffers_[i] = {};
      buffers_[i] = context_.allocate<std::byte>(array.bytes());
    }
    buffers_[i].upload({static_cast<const std::byte*>(array.input), array.bytes()});
  }
}

void TileRunner::run(const KernelCall& call, UnitRange rows) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.role != Role::split) continue;
    if (buffers_[i].size() < array.tile_bytes(rows.count)) {
      buffers_[i] = {};
      buffers_[i] = context_.allocate<std::byte>(array.tile_bytes(rows.count));
    }
    if (array.input != nullptr) send_rows(call, array, buffers_[i], rows);
  }
  launch(call, rows);
  hand_back(call, rows);
}

// The buffer gets the rows before the array's start, those within it, and those past its end.
void TileRunner::send_rows(const KernelCall& call, const CallArgument& array,
                           const RawBuffer& buffer, UnitRange rows) const {
  const std::size_t end = rows.first + rows.count + array.halo.after;
  const std::size_t early = array.halo.before - std::min(array.halo.before, rows.first);
  const std::size_t late = end - std::min(end, call.rows());
  const std::size_t first = rows.first + early - array.halo.before;
  const std::size_t within = end - late - first;

  if (early > 0) buffer.upload(call.rows_beyond(array, -static_cast<std::ptrdiff_t>(early), early));
  buffer.upload({static_cast<const std::byte*>(array.input) + (first * array.row_bytes),
                 within * array.row_bytes},
                early * array.row_bytes);
  if (late > 0) {
    buffer.upload(call.rows_beyond(array, static_cast<std::ptrdiff_t>(call.rows()), late),
                  (early + within) * array.row_bytes);
  }
}

// The group is the same for every tile. Left to the driver it would follow the factors of each
// tile's size, and PoCL compiles a kernel anew for each group that it meets.
Range TileRunner::group_for(const KernelCall& call) const noexcept {
  if (call.group().dimensions() != 0) return call.group();
  const std::size_t dimensions = call.global().dimensions();
  const std::size_t width = dimensions == 1 ? call.step() : call.global().sizes()[0];
  return range_of({largest_divisor(width, largest_group_), 1, 1}, dimensions);
}

void TileRunner::launch(const KernelCall& call, UnitRange rows) const {
  const std::uint64_t start = rows.first;
  std::vector<detail::Argument> arguments;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& given = call.arguments()[i];
    detail::Argument& argument = arguments.emplace_back(given.argument);
    if (given.role == Role::tile_start) argument.data = &start;
    if (argument.kind == detail::Argument::Kind::buffer) argument.data = &buffers_[i].memory();
  }
  const auto run_items = [&](const Launch& items) {
    const Event ran = detail::submit(kernel_, context_.queue(), items, arguments);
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
void TileRunner::hand_back(const KernelCall& call, UnitRange rows) const {
  std::vector<std::pair<std::byte*, Mapping<std::byte>>> results;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const CallArgument& array = call.arguments()[i];
    if (array.output == nullptr) continue;
    results.emplace_back(
        static_cast<std::byte*>(array.output) + (rows.first * array.row_bytes),
        context_.queue().map(buffers_[i], 0, rows.count * array.row_bytes, Access::read_only));
  }
  for (const auto& [place, result] : results) std::memcpy(place, result.data(), result.size());
}

}  // namespace firth::schedule
