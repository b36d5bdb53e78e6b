// Reading the fields of an EEGLAB dataset, the struct that EEGLAB calls EEG.
#pragma once

#include "formats/format.hpp"
#include "formats/matlab/array.hpp"

namespace firth::formats {

/// From `chanlocs`.
[[nodiscard]] std::vector<Channel> eeglab_channels(MatArray& dataset, std::size_t count,
                                                   double rate);

/// Sets the events and the segments of a recording whose channels and length are known. Each epoch
/// of `epoch_frames` is a segment.
void read_eeglab_events(MatArray& dataset, std::uint64_t epoch_frames, const InputRequest& request,
                        RecordingInfo& info);

}  // namespace firth::formats
