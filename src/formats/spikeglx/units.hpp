// A scale that a job has given to some channels, as whitening does. SpikeGLX's own keys can state
// only volts, so it has keys of firth's.
#pragma once

#include <span>

#include "formats/format.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

/// Gives channels the unit and gain that those keys state.
void read_new_scale(const SpikeglxMeta& meta, std::span<Channel> channels);

/// Whether the request's channels are left with at most one such scale.
[[nodiscard]] bool can_state_new_scale(const SpikeglxMeta& meta, const RecordingInfo& info,
                                       const OutputRequest& request);

void state_new_scale(SpikeglxMeta& meta, const RecordingInfo& info, const OutputRequest& request);

/// For a header that keeps only the channels `kept`, which are in order.
void renumber_new_scale(SpikeglxMeta& meta, std::span<const std::int64_t> kept);

/// Multiplies its step, if the header has such a scale.
void coarsen_new_scale(SpikeglxMeta& meta, double factor);

}  // namespace firth::formats
