#include "schedule/device_selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/os/system.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "opencl/trust.hpp"

namespace firth::schedule {
namespace {

// Each thread has working memory whether or not it ever runs.
constexpr std::size_t most_threads = 1024;

std::size_t thread_count(std::size_t threads) {
  return std::min(threads == 0 ? os::usable_cores() : threads, most_threads);
}

std::vector<Device> all_accelerators() {
  std::vector<Device> found = devices();
  std::erase_if(found, [](const Device& device) { return !opencl::is_accelerator(device.info()); });
  return found;
}

}  // namespace

bool meets(const Device& device, Needs needs) {
  return device.info().float64 || !needs.float64;
}

std::string name_of(const Device& device) {
  return fmt::format("{} ({})", device.name(), device.id());
}

DeviceSelection::DeviceSelection(const Placement& placement)
    : threads_(thread_count(placement.threads)) {
  const std::string list = placement.device.empty()
                               ? os::environment("FIRTH_DEVICE").value_or("auto")
                               : placement.device;
  for (const std::string_view piece : split(list, ',')) {
    const std::string name = lower_case(trim(piece));
    if (name.empty()) throw InvalidArgument(fmt::format("'{}' has an empty device name", list));
    if (name != "auto" && name != "all" && name != "cpu") {
      const Device device = select_device(trim(piece));
      if (std::ranges::find(named_, device) == named_.end()) named_.push_back(device);
      continue;
    }
    has_cpu_ = true;
    if (name == "auto") is_automatic_ = true;
    if (name == "all") optional_ = all_accelerators();
  }
  if (is_automatic_ && list.find(',') != std::string::npos) {
    throw InvalidArgument(fmt::format("'{}': auto cannot be part of a list of devices", list));
  }
}

DeviceSelection::DeviceSelection(const Device& device, std::size_t threads)
    : threads_(thread_count(threads)), named_{device} {}

DeviceSelection::DeviceSelection(std::vector<Device> devices)
    : threads_(devices.size()), named_(std::move(devices)) {}

void DeviceSelection::keep_first() {
  is_automatic_ = false;
  optional_.clear();
  named_.erase(named_.begin() + (has_cpu_ ? 0 : 1), named_.end());
}

std::vector<Target> DeviceSelection::targets(Needs needs) const {
  std::vector<Target> targets;
  if (has_cpu_) targets.emplace_back();
  for (const Device& device : named_) {
    if (!meets(device, needs)) {
      throw DeviceError(fmt::format(
          "{} has no float64, which this job needs; choose another device, or float32 samples and "
          "precision",
          device.name()));
    }
    targets.emplace_back(device);
  }
  for (const Device& device : optional_) {
    const bool is_named = std::ranges::find(named_, device) != named_.end();
    if (!is_named && meets(device, needs)) targets.emplace_back(device);
  }
  return targets;
}

}  // namespace firth::schedule
