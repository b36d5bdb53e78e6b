#include "schedule/split/kernel_runner.hpp"

#include <algorithm>
#include <exception>
#include <memory>

#include "schedule/split/kernel_worker.hpp"

namespace firth::schedule {
namespace {

std::vector<Device> devices_of(const SplitOptions& options) {
  if (!options.devices.empty()) return options.devices;
  std::vector<Device> all = devices();
  std::erase_if(all, [](const Device& device) { return !device.info().available; });
  if (all.empty()) all.push_back(select_device());  // It throws, with the likely causes.
  return all;
}

KernelWorker::Waiting waiting_for(const DeviceInfo& device, std::span<const Device> all) {
  const auto is_cpu = [](const Device& each) { return each.info().type == DeviceType::cpu; };
  return device.type != DeviceType::cpu && std::ranges::any_of(all, is_cpu)
             ? KernelWorker::Waiting::sleeping
             : KernelWorker::Waiting::eager;
}

}  // namespace

KernelRunner::KernelRunner(const Build& build, std::string_view kernel, const SplitOptions& options)
    : kernel_(kernel),
      group_(options.group),
      devices_(devices_of(options)),
      scheduler_(
          DeviceSelection(devices_), {},
          [&](Executor& executor, const std::function<bool()>& /*is_wanted*/) {
            OpenClExecutor& device = *executor.opencl();
            return std::make_unique<KernelWorker>(device, build(device.context()).kernel(kernel),
                                                  waiting_for(device.info(), devices_));
          },
          warnings_) {}

std::vector<DeviceShare> KernelRunner::run(Range global,
                                           std::span<const detail::HostArgument> arguments) {
  const KernelCall call(kernel_, global, group_, arguments);
  const auto begin = [&](Worker& worker) { return static_cast<KernelWorker&>(worker).begin(call); };
  const auto run_tile = [&](Worker& worker, UnitRange tile) {
    try {
      static_cast<KernelWorker&>(worker).run(call, call.rows_of(tile));
    } catch (const InvalidArgument& error) {
      // Another device may take the arguments, as when they need more local memory than this has.
      std::throw_with_nested(DeviceError(error.what()));
    }
  };
  try {
    return scheduler_.run_on_all(call.units(), begin, run_tile);
  } catch (const DeviceError& error) {
    std::rethrow_if_nested(error);
    throw;
  }
}

}  // namespace firth::schedule
