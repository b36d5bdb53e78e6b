// What a SpikeGLX header gives a recording, whether its samples are in a .bin or compressed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/format.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

/// The saved channels: at least one, with its rate. Throws FileError.
[[nodiscard]] std::vector<Channel> spikeglx_channels(const SpikeglxMeta& meta,
                                                     std::string_view encoding);

[[nodiscard]] std::optional<ClockTime> spikeglx_start(const SpikeglxMeta& meta);
[[nodiscard]] std::optional<std::int64_t> spikeglx_first_sample(const SpikeglxMeta& meta);
[[nodiscard]] std::optional<SyncLine> spikeglx_sync_line(const SpikeglxMeta& meta,
                                                         std::span<const Channel> channels);

/// A .bin with its .meta, or the samples alone into a pipe. The frames that `info` describes start
/// at the input's `first_record`, and it must outlive the writer.
[[nodiscard]] std::unique_ptr<Writer> make_spikeglx_output(const SpikeglxMeta& meta,
                                                           const RecordingInfo& info,
                                                           std::uint64_t first_record,
                                                           const OutputRequest& request,
                                                           OutputFiles& files);

}  // namespace firth::formats
