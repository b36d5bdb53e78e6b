#pragma once

#include <span>
#include <string>

#include "firth/response.hpp"
#include "pipeline/report/report.hpp"

namespace firth::pipeline {

/// Whether the group's taps do anything.
[[nodiscard]] bool is_filtered(const ReportGroup& group);

/// "zero-phase", "causal" or "causal minimum-phase".
[[nodiscard]] std::string phase_name(const Report& report);

/// What was done, in the order in which it was done, as plain text for a paper's methods section.
/// `figures` has an entry for each group.
[[nodiscard]] std::string methods_text(const Report& report,
                                       std::span<const FilterFigures> figures);

}  // namespace firth::pipeline
