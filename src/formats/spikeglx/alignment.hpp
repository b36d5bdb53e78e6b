// Which channels of a probe have been aligned in time already, by CatGT or by firth.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/format.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

enum class Alignment : std::uint8_t { listed_channels, by_firth, by_catgt, perhaps_by_catgt };

struct AlignmentHistory {
  Alignment state = Alignment::listed_channels;
  std::vector<std::int64_t> channels{};  ///< By their acquisition numbers, in order.

  explicit AlignmentHistory(const SpikeglxMeta& meta);

  [[nodiscard]] bool is_complete() const noexcept {
    return state == Alignment::by_firth || state == Alignment::by_catgt;
  }

  /// Why the recording is not aligned again, or cannot be.
  [[nodiscard]] std::optional<std::string> reason() const;
};

/// Adds the channels that a job aligns to the header's history.
void note_alignment(SpikeglxMeta& meta, const RecordingInfo& info, const OutputRequest& request);

}  // namespace firth::formats
