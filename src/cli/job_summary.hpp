// What `firth filter` says when it is done.
#pragma once

#include <span>
#include <string>

#include "firth/filter_files.hpp"

namespace firth::cli {

/// A few lines for people. The warnings are not among them.
[[nodiscard]] std::string summary_text(const JobSummary& summary, const FilterFileOptions& options);

/// "3 done, 1 skipped, 1 failed", and the names of those that failed.
[[nodiscard]] std::string totals_text(std::span<const FileResult> results);

}  // namespace firth::cli
