// Findings about OpenCL, as `firth devices` and `firth doctor` show them.
#pragma once

#include <span>
#include <string>

#include "console.hpp"
#include "firth/opencl/doctor.hpp"

namespace firth::cli {

[[nodiscard]] Json findings_json(std::span<const Finding> findings);

/// A paragraph for each, with an empty line before it.
[[nodiscard]] std::string findings_text(std::span<const Finding> findings);

}  // namespace firth::cli
