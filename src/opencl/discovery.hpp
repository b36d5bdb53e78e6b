// One pass over the drivers: what was found, and what became of each attempt.
#pragma once

#include <string>
#include <vector>

#include "firth/opencl/device.hpp"
#include "opencl/drivers.hpp"

namespace firth::opencl {

struct DriverAttempt {
  DriverSource source;
  LoadedDriver driver;
  std::string unregistered_vendor;  ///< The vendor_key() of a platform that no vendor file gives.
};

struct Discovery {
  DriverSearch search;
  std::vector<DriverAttempt> attempts;
  std::vector<Platform> platforms;
  std::vector<Device> devices;
};

/// Nothing is remembered between calls, so that no static object holds a handle; after the first,
/// a pass takes a few hundred queries. In a forked child it finds nothing.
[[nodiscard]] Discovery discover(const DriverSearch& search = plan_driver_search());

}  // namespace firth::opencl
