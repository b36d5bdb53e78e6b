#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "schedule/dispatcher.hpp"
#include "schedule/opencl_executor.hpp"
#include "schedule/split/kernel_call.hpp"
#include "schedule/worker.hpp"

namespace firth::schedule {

/// A user's kernel on one executor. For each tile it uploads, launches, and copies results back.
///
/// A split array that fits has a buffer of its full size, in which only the tile's rows are filled,
/// so that the job's indices are right as they are. Otherwise the buffer holds just the tile, and
/// a second build of the kernel moves its pointer back by what comes before.
class KernelWorker final : public Worker {
 public:
  /// Some drivers keep a core busy while they wait, which a CPU device could have used.
  enum class Waiting : std::uint8_t { eager, sleeping };

  /// `source` outlives it.
  KernelWorker(OpenClExecutor& executor, const KernelSource& source, Waiting waiting);

  [[nodiscard]] const Kernel& kernel() const noexcept { return kernel_; }
  [[nodiscard]] const std::string& log() const noexcept { return program_.log(); }

  /// Comes before the tiles of a call, and does not touch the device. Returns the pace to expect:
  /// that of the last call, or else a guess.
  [[nodiscard]] Pace begin(const KernelCall& call) noexcept;

  /// The most rows that a tile of that call may have here: a multiple of its step.
  [[nodiscard]] std::size_t most_rows() const noexcept { return most_rows_; }

  /// Writes all the results of `rows` to the host's arrays or, if it throws, none.
  void run(const KernelCall& call, UnitRange rows);

 private:
  void upload_whole_arrays(const KernelCall& call);
  void upload_rows(const KernelCall& call, const CallArgument& array, UnitRange rows) const;
  void launch(const KernelCall& call, UnitRange rows);
  void download(const KernelCall& call, UnitRange rows) const;

  // Where a tile's first row, or that of its halo, lies in the buffer of a split array.
  [[nodiscard]] std::size_t row_in_buffer(UnitRange rows) const noexcept {
    return holds_all_rows_ ? rows.first : 0;
  }

  OpenClExecutor* executor_;
  const KernelSource* source_;
  Waiting waiting_;
  Program program_;
  Kernel kernel_;
  Kernel kernel_for_parts_;         // Built when it is first needed.
  std::vector<RawBuffer> buffers_;  // One for each argument, kept from call to call.
  double seconds_per_item_;

  // Of the latest call.
  std::size_t most_rows_ = 0;
  bool holds_all_rows_ = false;
  double items_done_ = 0;
  double busy_seconds_ = 0;
};

}  // namespace firth::schedule
