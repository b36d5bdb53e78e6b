#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "firth/opencl.hpp"
#include "firth/opencl/signature.hpp"
#include "opencl/source_text.hpp"

namespace firth::schedule {

/// A user's source, changed so that a tile of a job sees the ids of the whole job.
class KernelSource {
 public:
  /// A launch runs fewer rows than this.
  static constexpr std::size_t most_tile_rows = std::size_t{1} << 30;

  KernelSource(opencl::SourceText source, std::string_view kernel, BuildOptions options);

  [[nodiscard]] const std::string& kernel_name() const noexcept { return kernel_; }

  /// These are true too where part of the source could not be read.
  [[nodiscard]] bool may_use_groups() const noexcept { return may_use_groups_; }
  [[nodiscard]] bool may_use_atomics() const noexcept { return may_use_atomics_; }

  /// Its kernels are launched in three dimensions, with offsets_for() their tile.
  [[nodiscard]] Program build(const Context& context) const;

  /// The kernel, for buffers that hold only part of an array. After its own `parameters` it takes a
  /// `ulong` for each global pointer: the bytes of the array that come before the buffer.
  [[nodiscard]] Kernel build_for_parts(const Context& context,
                                       std::span<const detail::Parameter> parameters) const;

 private:
  [[nodiscard]] Program compile(const Context& context, const std::string& text) const;

  opencl::SourceText source_;
  std::string kernel_;
  BuildOptions options_;
  bool may_use_groups_;
  bool may_use_atomics_;
};

/// The global offsets of a launch that starts at `first_row` of `job`.
[[nodiscard]] Range offsets_for(const Range& job, std::size_t first_row) noexcept;

}  // namespace firth::schedule
