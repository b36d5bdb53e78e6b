#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firth/split_kernel.hpp"
#include "schedule/scheduler.hpp"

namespace firth::schedule {

/// What stands behind SplitKernel, whose header has the contracts.
class KernelRunner {
 public:
  /// It is called from several threads at once.
  using Build = std::function<Program(const Context& context)>;

  KernelRunner(const Build& build, std::string_view kernel, const SplitOptions& options);

  std::vector<DeviceShare> run(Range global, std::span<const detail::HostArgument> arguments);

  [[nodiscard]] std::span<const std::string> warnings() const noexcept { return warnings_; }

 private:
  std::string kernel_;
  Range group_;
  std::vector<Device> devices_;
  std::vector<std::string> warnings_;
  Scheduler scheduler_;
};

}  // namespace firth::schedule
