// What a SpikeGLX header says, or implies, about a Neuropixels probe.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "firth/recording.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

/// The key that firth sets once the channels have been aligned in time.
inline constexpr std::string_view adc_aligned_key = "firthAdcAligned";

/// Sets the gain, unit and ADC delay of the saved AP and LF channels, as far as they are known.
/// `channels` are all that were saved, of which the first `ap` are AP, and have their kind and
/// rate.
void describe_probe(const SpikeglxMeta& meta, std::size_t ap, std::span<Channel> channels);

/// What to say before aligning a recording that has ADC delays, if it has been aligned or may have.
[[nodiscard]] std::optional<std::string> realignment_warning(const RecordingInfo& info);

}  // namespace firth::formats
