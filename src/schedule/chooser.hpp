// Turns a Placement into the device that does a job.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "firth/opencl/device.hpp"
#include "firth/placement.hpp"

namespace firth::schedule {

/// An OpenCL device, or with none the native back end.
using Target = std::optional<Device>;

/// What the choice depends on.
struct Job {
  bool float64 = false;
  double core_seconds = 0;  ///< About what one native core would take; 0 if that is unknown.
};

class Chooser {
 public:
  /// Throws DeviceError if a name matches no device. "auto" and "cpu" load no driver.
  explicit Chooser(const Placement& placement);

  /// Leaves no choice but `device`.
  Chooser(const Device& device, std::size_t threads);

  /// The most host threads to use: at least 1.
  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }

  /// Whether choose() gives the same Target for every job.
  [[nodiscard]] bool is_settled() const noexcept;

  /// Of the devices that were allowed, the native one, unless it is not among them or the job is
  /// long enough to pay for opening a GPU. Throws DeviceError if a device that was named cannot do
  /// the job.
  [[nodiscard]] Target choose(const Job& job) const;

 private:
  std::size_t threads_;
  bool native_ = false;
  bool any_gpu_ = false;
  std::vector<Device> named_;
};

}  // namespace firth::schedule
