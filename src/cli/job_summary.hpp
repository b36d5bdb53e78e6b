// What `firth filter` says when it is done.
#pragma once

#include <span>
#include <string>

#include "firth/filter_files.hpp"

namespace firth::cli {

/// A few lines for people. The warnings are not among them.
[[nodiscard]] std::string summary_text(const std::string& in, const JobSummary& summary);

void print_summary_json(const std::string& in, const FilterFileOptions& options,
                        const JobSummary& summary);

/// "3 done, 1 skipped, 1 failed", and the names of those that failed.
[[nodiscard]] std::string totals_text(std::span<const FileResult> results);

void print_results_json(const FilterFileOptions& options, std::span<const FileResult> results);

}  // namespace firth::cli
