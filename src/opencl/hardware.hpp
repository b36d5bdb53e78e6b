// What Linux's /sys and /dev say about GPUs that OpenCL does not list.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "firth/opencl/device.hpp"
#include "firth/opencl/doctor.hpp"

namespace firth::opencl {

/// A finding for each GPU on the PCI bus whose maker has no GPU among `listed`, and for each device
/// node that is closed to this process. `root` holds sys/ and dev/.
[[nodiscard]] std::vector<Finding> explain_hardware(std::span<const Device> listed,
                                                    const std::filesystem::path& root);

/// False only where it is plain, with no driver loaded, that OpenCL will list no GPU: on Linux with
/// no GPU's device node, and no environment variable that names drivers.
[[nodiscard]] bool may_have_gpu();

}  // namespace firth::opencl
