// What `firth filter` says when it is done.
#pragma once

#include <string>

#include "firth/filter_file.hpp"

namespace firth::cli {

/// A few lines for people. The warnings are not among them.
[[nodiscard]] std::string summary_text(const JobSummary& summary, const FilterFileOptions& options);

}  // namespace firth::cli
