#include "schedule/split/kernel_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "schedule/split/merge.hpp"

namespace firth::schedule {
namespace {

using Role = CallArgument::Role;

// Fewer work-items than this go one to a group, so that they still reach every compute unit.
constexpr std::size_t fewest_items_to_group = 4096;

// So that a tile's bytes, added up over all its arguments, cannot overflow.
constexpr std::size_t most_halo_bytes = std::numeric_limits<std::size_t>::max() >> 12;

std::size_t last_size(const Range& range) {
  return range.sizes()[range.dimensions() - 1];
}

std::size_t largest_divisor(std::size_t value, std::size_t limit) noexcept {
  std::size_t divisor = std::max<std::size_t>(limit, 1);
  while (value % divisor != 0) --divisor;
  return divisor;
}

Range checked_group(std::string_view kernel, const Range& global, const Range& group) {
  for (std::size_t i = 0; i < group.dimensions(); ++i) {
    if (group.sizes()[i] != 0 && global.sizes()[i] % group.sizes()[i] == 0) continue;
    throw InvalidArgument(
        fmt::format("{}: groups of {} do not divide the {} work-items of dimension {}", kernel,
                    group.sizes()[i], with_commas(global.sizes()[i]), i));
  }
  const auto [x, y, z] = group.sizes();
  return {x, y, z};
}

// The group is the same for every tile. Left to the driver it would follow the factors of each
// tile's size, and PoCL compiles a kernel anew for each group that it meets.
Range group_for(const KernelSource& source, const KernelTraits& traits, const Range& global,
                const Range& asked) {
  if (global.dimensions() == 0 ||
      (asked.dimensions() != 0 && asked.dimensions() != global.dimensions())) {
    throw InvalidArgument(fmt::format(
        "{} needs a number of work-items, and a group size must have as many dimensions",
        source.kernel_name()));
  }
  const Range& given = asked.dimensions() != 0 ? asked : traits.required_group;
  if (given.dimensions() != 0) return checked_group(source.kernel_name(), global, given);

  const std::size_t width = global.sizes()[0];
  if (global.dimensions() > 1 || source.may_use_groups()) {
    return {largest_divisor(width, traits.usual_group), 1, 1};
  }
  // The kernel cannot tell that the work-items past the last whole group run one by one.
  return {width >= fewest_items_to_group ? traits.usual_group : 1, 1, 1};
}

// Whether `bytes` at `start` are among those that `array` is written to.
bool overwrites(const CallArgument& array, const void* start, std::size_t bytes) {
  if (array.output == nullptr || start == nullptr) return false;
  const auto written = reinterpret_cast<std::uintptr_t>(array.output);
  const auto other = reinterpret_cast<std::uintptr_t>(start);
  return std::max(written, other) < std::min(written + array.bytes(), other + bytes);
}

// Whether one tile's results could land on what another has yet to read.
bool overwrites_other_rows(const CallArgument& output, const CallArgument& input) {
  const bool same_rows = input.role == Role::split && output.output == input.input &&
                         output.row_bytes == input.tile_bytes(1) &&
                         output.row_bytes == input.row_bytes;
  return !same_rows && overwrites(output, input.input, input.bytes());
}

}  // namespace

KernelCall::KernelCall(const KernelSource& source, const KernelTraits& traits, Range global,
                       Range group, std::span<const detail::HostArgument> arguments)
    : global_(global), group_(group_for(source, traits, global, group)) {
  const auto [x, y, z] = global.sizes();
  rows_ = x == 0 || y == 0 || z == 0 ? 0 : last_size(global);
  for (const detail::HostArgument& each : arguments) {
    arguments_.push_back({each, 0, arguments_.size()});
  }
  detail::check_argument_count(traits.signature, arguments.size());
  match_parameters(traits.signature);
  join_repeated_arrays();
  measure_rows(source.kernel_name());
  refuse_overlapping_outputs(source.kernel_name());

  // What atomic functions have done to two copies of an array cannot be merged.
  const bool has_merged = std::ranges::any_of(arguments_, &CallArgument::is_merged);
  const bool can_merge = !source.may_use_atomics() && !traits.writes_collide;
  is_shared_ = traits.devices > 1 && (can_merge || !has_merged);
  copy_inputs_that_outputs_overlap(is_shared_ && has_merged);
}

void KernelCall::match_parameters(const detail::Signature& signature) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    CallArgument& given = arguments_[i];
    const detail::Parameter& parameter = signature.parameters[i];
    if (given.role == Role::split) {
      const bool is_only_written = given.input == nullptr && given.output != nullptr;
      if (parameter.space == detail::AddressSpace::constant ||
          (is_only_written && parameter.is_const)) {
        throw InvalidArgument(fmt::format("{} cannot take {}", spell_parameter(signature, i),
                                          is_only_written ? "split_out()" : "a split array"));
      }
    }
    if (parameter.is_const) given.output = nullptr;
    given.element_bytes = std::max(given.argument.size, parameter.size);
    if (given.may_be_value && parameter.space == detail::AddressSpace::value) {
      given = {
          {Role::value,
           {detail::Argument::Kind::value, detail::Number::other, given.bytes(), 1, given.input}}};
    }
  }
}

// A whole array that is passed twice is one buffer, as it would be on one device.
void KernelCall::join_repeated_arrays() {
  for (CallArgument& array : arguments_) {
    if (array.role != Role::whole) continue;
    CallArgument& first = *std::ranges::find_if(arguments_, [&](const CallArgument& other) {
      return other.role == Role::whole && other.input == array.input &&
             other.bytes() == array.bytes();
    });
    if (&first == &array) continue;
    if (array.output != nullptr) first.output = array.output;
    first.element_bytes = std::max(first.element_bytes, array.element_bytes);
    array = {{Role::whole, array.argument}, 0, first.buffer};
  }
}

void KernelCall::measure_rows(std::string_view kernel) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    CallArgument& array = arguments_[i];
    if (array.role != Role::split || (rows_ == 0 && array.count == 0)) continue;
    if (rows_ == 0 || array.count == 0 || array.count % rows_ != 0) {
      throw InvalidArgument(fmt::format(
          "argument {} of {} has {} elements, which cannot be split equally among {} rows of "
          "work-items; an array that does not follow the rows must be passed as it is, unmarked",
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

// The copy of a merged array is also what shows a device's changes. A device that takes over from
// another needs the array as that one left it.
void KernelCall::copy_inputs_that_outputs_overlap(bool may_start_again) {
  for (CallArgument& input : arguments_) {
    const bool is_overlapped = std::ranges::any_of(arguments_, [&](const CallArgument& output) {
      return may_start_again ? overwrites(output, input.input, input.bytes())
                             : overwrites_other_rows(output, input);
    });
    if (!is_overlapped || (input.is_merged() && !is_shared_)) continue;
    void* const copy = copies_.emplace_back(input.bytes()).data();
    input.input = std::memcpy(copy, input.input, input.bytes());
  }
}

std::size_t KernelCall::unit_rows() const noexcept {
  return is_shared_ ? step() : std::max<std::size_t>(rows_, 1);
}

UnitRange KernelCall::rows_of(UnitRange units) const noexcept {
  const std::size_t first = units.first * unit_rows();
  return {first, std::min(units.count * unit_rows(), rows_ - first)};
}

double KernelCall::items_in(std::size_t rows) const noexcept {
  auto items = static_cast<double>(rows);
  for (std::size_t i = 0; i + 1 < global_.dimensions(); ++i) {
    items *= static_cast<double>(global_.sizes()[i]);
  }
  return items;
}

std::size_t KernelCall::split_bytes() const noexcept {
  std::size_t bytes = 0;
  for (const CallArgument& array : arguments_) bytes += array.tile_bytes(rows_);
  return bytes;
}

std::size_t KernelCall::rows_within(std::size_t bytes) const noexcept {
  std::size_t row_bytes = 0;
  for (const CallArgument& array : arguments_) {
    bytes -= std::min(bytes, array.tile_bytes(0));
    row_bytes += array.row_bytes;
  }
  const std::size_t most = KernelSource::most_tile_rows - 1;
  const std::size_t rows = row_bytes == 0 ? most : std::min(bytes / row_bytes, most);
  return std::max(step(), round_down(rows, step()));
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

void KernelCall::merge(const CallArgument& array, std::span<const std::byte> copy) const {
  auto* const to = static_cast<std::byte*>(array.output);
  if (!is_shared_) {
    std::ranges::copy(copy, to);
    return;
  }
  const std::scoped_lock lock(merge_mutex_);
  if (!merge_changes(static_cast<const std::byte*>(array.input), copy, array.element_bytes, to)) {
    has_collided_ = true;
  }
}

void KernelCall::start_again_alone() {
  is_shared_ = false;
  has_collided_ = false;
  for (CallArgument& array : arguments_) {
    if (!array.is_merged() || array.count == 0) continue;
    array.input = std::memcpy(array.output, array.input, array.bytes());
  }
}

}  // namespace firth::schedule
