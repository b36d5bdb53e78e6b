#pragma once

#include "firth/opencl/context.hpp"
#include "firth/placement.hpp"

namespace firth {

/// The one context that the whole process shares for `device`. It is never closed.
///
/// Whatever runs on one of its queues builds each of firth's programs only once, and can reach the
/// memory that it has pinned at the full speed of the bus.
[[nodiscard]] Context shared_context(const Device& device);

/// Opens the shared context of each OpenCL device that `placement` names. Every later filter or
/// model on such a device uses it, and so starts without a context or a compiler. A device that
/// fails to open is left for the job to report.
void keep_devices_open(const Placement& placement);

}  // namespace firth
