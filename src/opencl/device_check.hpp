#pragma once

#include "firth/opencl/context.hpp"
#include "firth/opencl/doctor.hpp"

namespace firth::opencl {

/// Compiles and runs a kernel, then times launches and transfers. Throws DeviceError if a result is
/// wrong, and whatever the runtime throws.
[[nodiscard]] DeviceCheck check_device(const Context& context);

}  // namespace firth::opencl
