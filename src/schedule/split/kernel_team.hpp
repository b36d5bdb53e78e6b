// The devices of a SplitKernel: who is still in, how fast each is, and who does which rows.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firth/split_kernel.hpp"
#include "schedule/parallel_run.hpp"
#include "schedule/split/kernel_call.hpp"
#include "schedule/split/tile_runner.hpp"

namespace firth::schedule {

class KernelTeam {
 public:
  /// It is called from several threads at once.
  using Build = std::function<Program(const Context& context)>;

  KernelTeam(const Build& build, std::string_view kernel, const SplitOptions& options);

  std::vector<DeviceShare> run(Range global, std::span<const detail::HostArgument> arguments);

  [[nodiscard]] std::span<const std::string> warnings() const noexcept { return warnings_; }

 private:
  struct Member {
    std::string name;
    double seconds_per_item = 0;       // A guess, until it has been measured.
    std::optional<TileRunner> runner;  // Empty once the device is dropped.

    // Of the latest call.
    std::size_t rows_done = 0;
    double seconds = 0;
    std::exception_ptr fault;
  };

  void share_out(const KernelCall& call);
  void do_rows(const KernelCall& call, Member& member, UnitRange rows);
  [[nodiscard]] std::size_t first_undone(std::size_t row);
  void drop_the_failed();

  std::string kernel_;
  Range group_;
  std::vector<Member> members_;
  std::vector<std::string> warnings_;
  ParallelRun parallel_;

  // A range may be several tiles. These are the rows, at the start of each range that failed, whose
  // results are already in the host's arrays: doing them again would apply an update twice.
  std::vector<UnitRange> salvaged_;
  std::mutex salvaged_mutex_;
};

}  // namespace firth::schedule
