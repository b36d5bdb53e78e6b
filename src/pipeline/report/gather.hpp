// Gathering what an output's report shows, once the samples have gone through.
#pragma once

#include <span>

#include "pipeline/report/report.hpp"
#include "pipeline/route.hpp"

namespace firth::pipeline {

/// The routes that compute have collected excerpts, and `summary` is the output's.
[[nodiscard]] Report gather_report(const RouteSetting& setting, std::span<const Route> routes,
                                   const JobOutput& output, const JobSummary& summary);

}  // namespace firth::pipeline
