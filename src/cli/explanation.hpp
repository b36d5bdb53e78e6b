// Why a job ran where it did, for people and for scripts.
#pragma once

#include <string>

#include "console.hpp"
#include "firth/filter_file.hpp"

namespace firth::cli {

[[nodiscard]] std::string explanation_text(const Explanation& placement);
[[nodiscard]] std::string explanation_text(const JobSummary& summary);
[[nodiscard]] Json explanation_json(const Explanation& explanation);

}  // namespace firth::cli
