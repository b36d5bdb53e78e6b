// Telling counters and clocks from channels of codes, whose every change decimation must keep.
#pragma once

#include <cstddef>

#include "formats/format.hpp"
#include "pipeline/selection.hpp"

namespace firth::pipeline {

/// Those of the `triggers` that are counters or clocks, by the first few thousand frames of a file:
/// they take many values, and change more often than decimating by `factor` could keep.
[[nodiscard]] ChannelList find_counters(formats::Reader& reader, const ChannelList& triggers,
                                        std::size_t factor);

}  // namespace firth::pipeline
