#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "schedule/dispatcher.hpp"
#include "schedule/opencl_executor.hpp"
#include "schedule/split/kernel_call.hpp"
#include "schedule/worker.hpp"

namespace firth::schedule {

/// A user's kernel on one executor. For each tile it uploads, launches, and copies results back.
class KernelWorker final : public Worker {
 public:
  /// Some drivers keep a core busy while they wait, which a CPU device could have used.
  enum class Waiting : std::uint8_t { eager, sleeping };

  KernelWorker(OpenClExecutor& executor, Kernel kernel, Waiting waiting);

  /// Comes before the tiles of a call, and does not touch the device. Returns the pace to expect:
  /// that of the last call, or else a guess.
  [[nodiscard]] Pace begin(const KernelCall& call) noexcept;

  /// Writes all the results of `rows` to the host's arrays or, if it throws, none.
  void run(const KernelCall& call, UnitRange rows);

 private:
  [[nodiscard]] std::size_t most_rows(const KernelCall& call) const noexcept;
  void upload_whole_arrays(const KernelCall& call);
  void upload_rows(const KernelCall& call, const CallArgument& array, const RawBuffer& buffer,
                   UnitRange rows) const;
  [[nodiscard]] Range group_for(const KernelCall& call) const noexcept;
  void launch(const KernelCall& call, UnitRange rows) const;
  void download(const KernelCall& call, UnitRange rows) const;

  OpenClExecutor* executor_;
  Kernel kernel_;
  Waiting waiting_;
  std::size_t largest_group_;
  std::vector<RawBuffer> buffers_;  // One for each argument, kept from call to call.
  double seconds_per_item_;

  // What it has done of the latest call.
  double items_done_ = 0;
  double busy_seconds_ = 0;
};

}  // namespace firth::schedule
