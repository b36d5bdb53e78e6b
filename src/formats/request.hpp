// What a request changes of its input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format.hpp"

namespace firth::formats {

/// Whether the output has all the input's channels and no other, in their order and by their names.
[[nodiscard]] bool keeps_channels(const RecordingInfo& info, const OutputRequest& request);

/// Whether a channel is one of the input's, with that one's unit, gain and baseline.
[[nodiscard]] bool keeps_scale(const RecordingInfo& info, const OutputChannel& channel);
[[nodiscard]] bool keeps_scales(const RecordingInfo& info, const OutputRequest& request);

/// A channel's frames for each of its source's, or if it has none, of the input's first channel.
[[nodiscard]] Ratio rate_ratio(const RecordingInfo& info, const OutputChannel& channel);

/// That of the first channel that has samples, and whether the others share it.
[[nodiscard]] Ratio rate_ratio(const RecordingInfo& info, const OutputRequest& request);
[[nodiscard]] bool has_one_ratio(const RecordingInfo& info, const OutputRequest& request);

/// "channels", "units" or "proportions of rates": the first that the request does not keep.
[[nodiscard]] std::string_view changed_part(const RecordingInfo& info,
                                            const OutputRequest& request);

/// `value` times the ratio.
[[nodiscard]] inline double times(double value, Ratio ratio) noexcept {
  return value * static_cast<double>(ratio.up) / static_cast<double>(ratio.down);
}

[[nodiscard]] inline Ratio inverse_of(Ratio ratio) noexcept {
  return {ratio.down, ratio.up};
}

/// The frames that a channel will have in one segment of an input whose length is known.
[[nodiscard]] std::uint64_t segment_frames(const RecordingInfo& info, const OutputChannel& channel,
                                           std::size_t segment);

/// The same in all segments, if the length is known.
[[nodiscard]] std::optional<std::uint64_t> output_frames(const RecordingInfo& info,
                                                         const OutputChannel& channel);

/// The same for channels that share a rate.
[[nodiscard]] std::optional<std::uint64_t> output_frames(const RecordingInfo& info,
                                                         const OutputRequest& request);

/// Refuses a request for another sample type than the only one that a format has.
void require_own_type(const RecordingInfo& info, const OutputRequest& request);

/// "'a', 'b', 'c' and 5 more".
[[nodiscard]] std::string some_names(const std::vector<std::string>& names);

/// For a format that cannot mark them: names the channels that the job has found or called bad.
void warn_of_unmarked(const RecordingInfo& info, const OutputRequest& request,
                      std::vector<std::string>& warnings);

}  // namespace firth::formats
