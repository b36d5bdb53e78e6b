// Gathering what an output's report shows, once the samples have gone through.
#pragma once

#include <span>

#include "pipeline/report/report.hpp"
#include "pipeline/route.hpp"

namespace firth::pipeline {

/// A report is passed on, and a folder may be named after its subject. A warning can name any file
/// in the folders of `paths`, or in those around them.
[[nodiscard]] std::vector<std::string> without_folders(std::vector<std::string> warnings,
                                                       const std::vector<os::Path>& paths);

/// A study's job as a command that names no folder, and has only what shapes the outputs.
[[nodiscard]] std::string study_command(const FilterFileOptions& job, std::string_view to);

/// The routes that compute have collected excerpts, and `summary` is the output's.
[[nodiscard]] Report gather_report(const RouteSetting& setting, std::span<const Route> routes,
                                   const JobOutput& output, const JobSummary& summary);

}  // namespace firth::pipeline
