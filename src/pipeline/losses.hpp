// Stopping a job that would lose what its user has not agreed to lose.
#pragma once

#include <span>

#include "firth/filter_file.hpp"
#include "formats/format.hpp"

namespace firth::pipeline {

/// Whether a result that does not fit the output's type ends the job. It does not if the writer
/// will change its scale, if the user asked for an integer type, or if a pipe must be kept going.
[[nodiscard]] bool stops_at_clipping(const RecordingInfo& input,
                                     const formats::OutputRequest& output,
                                     const formats::Writer& writer);

/// Each throws InvalidArgument, naming the option that settles it, if a channel has such a loss.
void refuse_clipping(const RecordingInfo& input, const os::Path& out,
                     std::span<const ChannelSummary> channels);
void refuse_lost_triggers(const RecordingInfo& input, std::span<const ChannelSummary> channels);

}  // namespace firth::pipeline
