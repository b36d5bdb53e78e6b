// Samples with no header, in a file or a pipe.
#pragma once

#include "formats/format.hpp"

namespace firth::formats {

[[nodiscard]] std::unique_ptr<Reader> open_raw(const InputRequest& request);

/// Writes the requested channels of `info`, which share a rate, as they are stored.
[[nodiscard]] std::unique_ptr<Writer> make_raw_writer(const RecordingInfo& info,
                                                      const OutputRequest& request, Layout layout,
                                                      OutputFiles& files);

}  // namespace firth::formats
