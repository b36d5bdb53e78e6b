#pragma once

#include <vector>

#include "firth/opencl/checks.hpp"

namespace firth::cli {

/// Small jobs that between them reach each kind of kernel.
[[nodiscard]] std::vector<detail::KernelCheck> kernel_checks();

}  // namespace firth::cli
