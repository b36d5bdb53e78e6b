#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "firth/opencl/device.hpp"
#include "firth/placement.hpp"

namespace firth::schedule {

/// An OpenCL device, or with none the host's cores.
using Target = std::optional<Device>;

/// How a device is named to people.
[[nodiscard]] std::string name_of(const Device& device);

/// What a job needs of a device.
struct Needs {
  bool float64 = false;
};

[[nodiscard]] bool meets(const Device& device, Needs needs);

/// The devices that a Placement allows.
class DeviceSelection {
 public:
  /// Throws DeviceError if a name matches no device. "auto" and "cpu" load no driver.
  explicit DeviceSelection(const Placement& placement);

  /// Allows nothing but `device`.
  DeviceSelection(const Device& device, std::size_t threads);

  /// Allows just these, with a thread for each. A device that is listed twice is opened twice.
  explicit DeviceSelection(std::vector<Device> devices);

  /// Leaves only the first of targets(), and no GPU to be added.
  void keep_first();

  /// The most host threads to use: at least 1.
  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }

  /// Whether GPUs may be added to targets() where they would help.
  [[nodiscard]] bool is_automatic() const noexcept { return is_automatic_; }

  /// The devices to start with, the host's cores first. Throws DeviceError if one that was named
  /// cannot do the job.
  [[nodiscard]] std::vector<Target> targets(Needs needs) const;

 private:
  std::size_t threads_;
  bool has_cpu_ = false;
  bool is_automatic_ = false;
  std::vector<Device> named_;
  std::vector<Device> optional_;  // Those that "all" stands for.
};

}  // namespace firth::schedule
