// An output that leaves channels out, stated as SpikeGLX states a recording of only some.
#pragma once

#include <optional>
#include <string_view>

#include "formats/format.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

/// The input and the request, as they would be had only the request's channels been saved.
struct SavedSubset {
  SpikeglxMeta meta;
  RecordingInfo info;
  OutputRequest request;
};

/// Nothing, unless those are channels of the input, in its order. `counts_key` is the stream's key
/// for the sizes of its groups of channels.
[[nodiscard]] std::optional<SavedSubset> saved_subset(const SpikeglxMeta& meta,
                                                      std::string_view counts_key,
                                                      const RecordingInfo& info,
                                                      const OutputRequest& request);

}  // namespace firth::formats
