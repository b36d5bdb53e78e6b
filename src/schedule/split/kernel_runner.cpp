#include "schedule/split/kernel_runner.hpp"

#include <algorithm>
#include <exception>
#include <utility>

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

KernelRunner::KernelRunner(opencl::SourceText source, std::string_view kernel,
                           const SplitOptions& options)
    : source_(std::move(source), kernel, options.build),
      group_(options.group),
      devices_(devices_of(options)),
      scheduler_(
          DeviceSelection(devices_), {},
          [this](Executor& executor, const std::function<bool()>& /*is_wanted*/) {
            return make_worker(*executor.opencl());
          },
          warnings_) {}

std::unique_ptr<Worker> KernelRunner::make_worker(OpenClExecutor& executor) {
  auto worker =
      std::make_unique<KernelWorker>(executor, source_, waiting_for(executor.info(), devices_));
  const KernelInfo info = worker->kernel().info();
  const std::scoped_lock lock(traits_mutex_);
  traits_.signature = detail::signature_of(worker->kernel());
  if (traits_.log.empty()) traits_.log = worker->log();
  traits_.required_group = info.required_group;
  traits_.usual_group = std::min(traits_.usual_group, info.max_group_size);
  ++traits_.devices;
  return worker;
}

std::vector<DeviceShare> KernelRunner::run(Range global, Range group,
                                           std::span<const detail::HostArgument> arguments) {
  KernelCall call(source_, traits_, global, group.dimensions() != 0 ? group : group_, arguments);
  std::vector<DeviceShare> shares = run_on_devices(call);
  if (!call.has_collided()) return shares;
  traits_.writes_collide = true;
  call.start_again_alone();
  return run_on_devices(call);
}

std::vector<DeviceShare> KernelRunner::run_on_devices(const KernelCall& call) {
  std::size_t rows_done = 0;  // Of a call that is not shared, whose one unit may be several tiles.
  const auto run_units = [&](KernelWorker& worker, UnitRange units) {
    if (call.has_collided()) return;
    if (call.is_shared()) return worker.run(call, call.rows_of(units));
    while (rows_done < call.rows()) {
      const UnitRange tile{rows_done, std::min(worker.most_rows(), call.rows() - rows_done)};
      worker.run(call, tile);
      rows_done += tile.count;
    }
  };

  const auto begin = [&](Worker& worker) { return static_cast<KernelWorker&>(worker).begin(call); };
  const auto run_tile = [&](Worker& worker, UnitRange units) {
    try {
      run_units(static_cast<KernelWorker&>(worker), units);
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
