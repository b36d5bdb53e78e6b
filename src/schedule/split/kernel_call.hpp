// One call of a SplitKernel, checked, in the form that all its devices read.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "firth/split_kernel.hpp"
#include "schedule/dispatcher.hpp"

namespace firth::schedule {

struct CallArgument : detail::HostArgument {
  [[nodiscard]] std::size_t bytes() const noexcept { return count * argument.size; }

  /// Of a split array, what a tile of `rows` takes with its halo; otherwise 0.
  [[nodiscard]] std::size_t tile_bytes(std::size_t rows) const noexcept {
    return (halo.before + rows + halo.after) * row_bytes;
  }

  std::size_t row_bytes = 0;
};

class KernelCall {
 public:
  /// `group` may have no dimensions. Throws InvalidArgument, naming `kernel`.
  KernelCall(std::string_view kernel, Range global, Range group,
             std::span<const detail::HostArgument> arguments);

  [[nodiscard]] const Range& global() const noexcept { return global_; }
  [[nodiscard]] const Range& group() const noexcept { return group_; }
  [[nodiscard]] std::span<const CallArgument> arguments() const noexcept { return arguments_; }

  /// 0 if there is no work-item.
  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }

  /// Tiles start at multiples of this many rows.
  [[nodiscard]] std::size_t step() const noexcept { return step_; }

  /// The scheduler's unit is one step of rows. The last may be short.
  [[nodiscard]] std::size_t units() const noexcept { return divide_up(rows_, step_); }
  [[nodiscard]] UnitRange rows_of(UnitRange units) const noexcept;

  /// The work-items in this many rows.
  [[nodiscard]] double items_in(std::size_t rows) const noexcept;

  /// The rows of the largest tile whose split arrays fit in `bytes`, and at least one step.
  [[nodiscard]] std::size_t rows_within(std::size_t bytes) const noexcept;

  /// What rows [first, first + count) of a split input hold, where rows may lie beyond its ends.
  [[nodiscard]] std::vector<std::byte> rows_beyond(const CallArgument& array, std::ptrdiff_t first,
                                                   std::size_t count) const;

 private:
  void measure_rows(std::string_view kernel);
  void refuse_overlapping_outputs(std::string_view kernel) const;
  void copy_endangered_inputs();

  Range global_;
  Range group_;
  std::size_t rows_;
  std::size_t step_;
  std::vector<CallArgument> arguments_;
  std::vector<AlignedBuffer> copies_;
};

/// The work-items of a group that firth chooses: a whole warp or SIMD vector on any device, and
/// enough to fill a GPU.
inline constexpr std::size_t usual_group = 64;

}  // namespace firth::schedule
