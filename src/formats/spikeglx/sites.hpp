// Where the electrode of each channel is, and whether it carries a signal.
#pragma once

#include <span>

#include "formats/format.hpp"
#include "formats/spikeglx/probe_model.hpp"

namespace firth::formats {

/// Sets `position`, `shank` and `bad` of a probe's saved AP and LF channels, as far as they are
/// known. As in SpikeGLX, x counts from the left edge of the first shank, and y from the lowest
/// row.
void describe_sites(const SpikeglxMeta& meta, const ProbeModel& model,
                    std::span<const ProbeChannel> saved, std::span<Channel> channels);

/// Sets `bad` of an NI card's neural inputs.
void mark_unused_inputs(const SpikeglxMeta& meta, std::span<Channel> channels);

/// Sets the flag for "used" of each channel that the job has made bad or good. Returns false if the
/// header has no map with a flag for one of them.
[[nodiscard]] bool state_bad_sites(SpikeglxMeta& meta, const RecordingInfo& info,
                                   const OutputRequest& request);

/// Rewrites a probe's ~snsGeomMap if the request has other positions. False if it cannot hold them.
[[nodiscard]] bool state_positions(SpikeglxMeta& meta, const RecordingInfo& info,
                                   const OutputRequest& request);

}  // namespace firth::formats
