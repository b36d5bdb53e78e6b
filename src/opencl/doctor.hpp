#pragma once

#include "firth/opencl/doctor.hpp"
#include "opencl/drivers.hpp"

namespace firth::opencl {

/// firth::diagnose(), over given drivers.
[[nodiscard]] Diagnosis diagnose(const DriverSearch& search, const DiagnoseOptions& options);

}  // namespace firth::opencl
