// Pictures in which channels are where they lie, on a scalp or a probe. Each is a whole <svg>.
#pragma once

#include <string>

#include "pipeline/report/report.hpp"

namespace firth::pipeline {

/// Every channel that has a position, with the bad ones coloured by their reason. It is empty if no
/// bad channel has a position.
[[nodiscard]] std::string bad_channel_map(const Report& report);

/// A moment of all a probe's sites, before and after. It is empty for other channels.
[[nodiscard]] std::string probe_picture(const Report& report, const ReportGroup& group);

}  // namespace firth::pipeline
