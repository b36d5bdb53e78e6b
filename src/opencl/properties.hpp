// Asking a driver about its platforms and devices.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "firth/opencl/device.hpp"
#include "opencl/api.hpp"

namespace firth::opencl {

[[nodiscard]] Platform describe_platform(cl_platform_id platform);

/// A platform's own devices. One that fails to list them has none.
[[nodiscard]] std::vector<cl_device_id> list_devices(cl_platform_id platform);

/// All but the id, the platform and the index, which depend on the other devices.
[[nodiscard]] DeviceInfo describe_device(cl_device_id device);

/// A short word for a platform: "nvidia", "amd", "intel", "pocl", or else its name's first word.
[[nodiscard]] std::string vendor_key(const Platform& platform);

/// The id of a device whose platform is filled in. `earlier` are the devices listed before it.
[[nodiscard]] std::string make_device_id(const DeviceInfo& device, std::span<const Device> earlier);

}  // namespace firth::opencl
