// What the keys of a BrainVision header say of its samples and channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/brainvision/ini.hpp"
#include "formats/frames.hpp"

namespace firth::formats {

/// An empty unit would mean microvolts.
inline constexpr std::string_view vision_no_unit = "n/a";

/// In microseconds.
[[nodiscard]] double sampling_interval(const VisionIni& header);

/// With their types, and their positions where [Coordinates] has them.
[[nodiscard]] std::vector<Channel> vision_channels(const VisionIni& header, double rate);

/// The type and layout; only text is float64. Throws FileError for a kind of storage that firth
/// does not read.
[[nodiscard]] FrameArea vision_storage(const VisionIni& header);

/// The whole frames in `file`, with a warning if the header counts others.
[[nodiscard]] std::uint64_t vision_frames(const VisionIni& header, const os::File& file,
                                          const FrameArea& area,
                                          std::vector<std::string>& warnings);

/// A key of [Common Infos] as a whole number; 0 if it is missing or is none.
[[nodiscard]] std::int64_t vision_count(const VisionIni& header, std::string_view key);

/// A channel's "name,reference,resolution,unit" as bytes, with empty fields for missing ones.
[[nodiscard]] std::vector<std::string_view> channel_fields(const VisionIni& header,
                                                           std::size_t channel);

/// Returns false if BrainVision has no such type.
[[nodiscard]] bool set_sample_type(VisionIni& header, SampleType type);

void set_resolution(VisionIni& header, std::size_t channel, std::string_view resolution);

}  // namespace firth::formats
