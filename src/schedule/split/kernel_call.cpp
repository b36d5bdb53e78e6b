#include "schedule/split/kernel_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::schedule {
namespace {

// Fewer work-items than this go one to a group, so that they still reach every compute unit.
constexpr std::size_t fewest_items_to_group = 64 * usual_group;

// So that a tile's bytes, added up over all its arguments, cannot overflow.
constexpr std::size_t most_halo_bytes = std::numeric_limits<std::size_t>::max() >> 12;

std::size_t last_size(const Range& range) {
  return range.sizes()[range.dimensions() - 1];
}

void check_work_items(std::string_view kernel, const Range& global, const Range& group) {
  if (global.dimensions() == 0 ||
      (group.dimensions() != 0 && group.dimensions() != global.dimensions())) {
    throw InvalidArgument(fmt::format(
        "{} needs a number of work-items, and a group size must have as many dimensions", kernel));
  }
  for (std::size_t i = 0; i < group.dimensions(); ++i) {
    if (group.sizes()[i] != 0 && global.sizes()[i] % group.sizes()[i] == 0) continue;
    throw InvalidArgument(
        fmt::format("{}: groups of {} do not divide the {} work-items of dimension {}", kernel,
                    group.sizes()[i], with_commas(global.sizes()[i]), i));
  }
}

std::size_t step_for(const Range& global, const Range& group) {
  if (group.dimensions() != 0) return last_size(group);
  return global.dimensions() == 1 && last_size(global) >= fewest_items_to_group ? usual_group : 1;
}

// Whether `bytes` at `start` are among those that `array` is written to.
bool overwrites(const CallArgument& array, const void* start, std::size_t bytes) {
  if (array.output == nullptr || start == nullptr) return false;
  const auto written = reinterpret_cast<std::uintptr_t>(array.output);
  const auto other = reinterpret_cast<std::uintptr_t>(start);
  return std::max(written, other) < std::min(written + array.bytes(), other + bytes);
}

// Whether one tile's results could land on what another has yet to read.
bool endangers(const CallArgument& output, const CallArgument& input) {
  const bool same_rows = output.output == input.input && output.row_bytes == input.tile_bytes(1) &&
                         output.row_bytes == input.row_bytes;
  return !same_rows && overwrites(output, input.input, input.bytes());
}

}  // namespace

KernelCall::KernelCall(std::string_view kernel, Range global, Range group,
                       std::span<const detail::HostArgument> arguments)
    : global_(global), group_(group) {
  check_work_items(kernel, global, group);
  const auto [x, y, z] = global.sizes();
  rows_ = x == 0 || y == 0 || z == 0 ? 0 : last_size(global);
  step_ = step_for(global, group);
  for (const detail::HostArgument& argument : arguments) arguments_.push_back({argument});
  measure_rows(kernel);
  refuse_overlapping_outputs(kernel);
  copy_endangered_inputs();
}

void KernelCall::measure_rows(std::string_view kernel) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    CallArgument& array = arguments_[i];
    if (array.role != CallArgument::Role::split || (rows_ == 0 && array.count == 0)) continue;
    if (rows_ == 0 || array.count == 0 || array.count % rows_ != 0) {
      throw InvalidArgument(fmt::format(
          "argument {} of {} has {} elements, which cannot be split equally among {} rows of "
          "work-items; an array that does not follow the rows must be passed whole()",
          i + 1, kernel, with_commas(array.count), with_commas(rows_)));
    }
    array.row_bytes = array.bytes() / rows_;
    const std::size_t reach = std::max(array.halo.before, array.halo.after);
    if (reach > most_halo_bytes / array.row_bytes) {
      throw InvalidArgument(
          fmt::format("argument {} of {} has a halo of {} rows: no memory holds it", i + 1, kernel,
                      with_commas(reach)));
    }
  }
}

void KernelCall::refuse_overlapping_outputs(std::string_view kernel) const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (!overwrites(arguments_[i], arguments_[j].output, arguments_[j].bytes())) continue;
      throw InvalidArgument(
          fmt::format("arguments {} and {} of {} are outputs that overlap", j + 1, i + 1, kernel));
    }
  }
}

void KernelCall::copy_endangered_inputs() {
  for (CallArgument& input : arguments_) {
    const auto is_danger = [&](const CallArgument& output) { return endangers(output, input); };
    if (std::none_of(arguments_.begin(), arguments_.end(), is_danger)) continue;
    void* const copy = copies_.emplace_back(input.bytes()).data();
    input.input = std::memcpy(copy, input.input, input.bytes());
  }
}

UnitRange KernelCall::rows_of(UnitRange units) const noexcept {
  const std::size_t first = units.first * step_;
  return {first, std::min(units.count * step_, rows_ - first)};
}

double KernelCall::items_in(std::size_t rows) const noexcept {
  auto items = static_cast<double>(rows);
  for (std::size_t i = 0; i + 1 < global_.dimensions(); ++i) {
    items *= static_cast<double>(global_.sizes()[i]);
  }
  return items;
}

std::size_t KernelCall::rows_within(std::size_t bytes) const noexcept {
  std::size_t row_bytes = 0;
  for (const CallArgument& array : arguments_) {
    bytes -= std::min(bytes, array.tile_bytes(0));
    row_bytes += array.row_bytes;
  }
  return std::max(step_, round_down(bytes / std::max<std::size_t>(row_bytes, 1), step_));
}

std::vector<std::byte> KernelCall::rows_beyond(const CallArgument& array, std::ptrdiff_t first,
                                               std::size_t count) const {
  require_memory(count * array.row_bytes, "a halo");
  std::vector<std::byte> bytes(count * array.row_bytes);
  if (array.halo.ends == Ends::zero) return bytes;
  const auto rows = static_cast<std::ptrdiff_t>(rows_);
  for (std::size_t i = 0; i < count; ++i) {
    const std::ptrdiff_t row = first + static_cast<std::ptrdiff_t>(i);
    const std::ptrdiff_t source = array.halo.ends == Ends::wrap
                                      ? ((row % rows) + rows) % rows
                                      : std::clamp<std::ptrdiff_t>(row, 0, rows - 1);
    std::memcpy(&bytes[i * array.row_bytes],
                static_cast<const std::byte*>(array.input) + (source * array.row_bytes),
                array.row_bytes);
  }
  return bytes;
}

}  // namespace firth::schedule
