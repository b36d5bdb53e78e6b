// Why a job ran where it did.
#pragma once

#include <string>

#include "firth/filter_file.hpp"

namespace firth::cli {

[[nodiscard]] std::string explanation_text(const Explanation& placement);
[[nodiscard]] std::string explanation_text(const JobSummary& summary);

}  // namespace firth::cli
