// What a SpikeGLX header says, or implies, about a Neuropixels probe.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/recording.hpp"
#include "firth/spatial.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

/// Sets the gain, unit, ADC delay and site of the saved AP and LF channels, as far as they are
/// known. `channels` are all that were saved, of which the first `ap` are AP, and have their kind
/// and rate.
void describe_probe(const SpikeglxMeta& meta, std::size_t ap, std::span<Channel> channels);

/// Takes the signals for the channels of a probe in their order, and gives them its ADC delays,
/// unless they have some. The last of 385 is the sync word. Throws InvalidArgument for more.
void assume_probe(ProbeType type, std::span<Channel> channels, std::vector<std::string>& warnings);

/// States the AP gains for the LF band too, so that it does not matter which a reader applies.
void use_ap_gains_for_lf(SpikeglxMeta& meta);

/// What to say when asked to align a recording that has been aligned, or may have been. In the
/// second case its channels have no ADC delay, and this is the reason for an Error.
[[nodiscard]] std::optional<std::string> realignment_warning(const RecordingInfo& info);

}  // namespace firth::formats
