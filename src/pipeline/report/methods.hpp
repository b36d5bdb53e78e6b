#pragma once

#include <span>
#include <string>

#include "firth/response.hpp"
#include "pipeline/report/report.hpp"

namespace firth::pipeline {

/// Whether the filter's taps do anything.
[[nodiscard]] bool is_filtered(const dsp::PlannedFilter& filter);

/// "zero-phase", "causal" or "causal minimum-phase".
[[nodiscard]] std::string phase_name(const dsp::PlannedFilter& filter);

/// What was done, in the order in which it was done, as plain text for a paper's methods section.
/// `figures` has an entry for each filter.
[[nodiscard]] std::string methods_text(const Report& report,
                                       std::span<const FilterFigures> figures);

}  // namespace firth::pipeline
