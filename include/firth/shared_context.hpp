#pragma once

#include "firth/opencl/context.hpp"

namespace firth {

/// The one context that the whole process shares for `device`. It is never closed.
///
/// Whatever runs on one of its queues builds each of firth's programs only once, and can reach the
/// memory that it has pinned at the full speed of the bus.
[[nodiscard]] Context shared_context(const Device& device);

}  // namespace firth
