// Writes a whole recording folder, in which one stream is filtered.
//
// The other streams are copied. A later job for one of them, with the same input and output, puts
// its result in the place of that copy and keeps the streams that are done.
#pragma once

#include <memory>

#include "formats/format.hpp"
#include "formats/open_ephys/open_ephys.hpp"

namespace firth::formats {

/// A name that is not that of a recording or its stream gets the samples alone. `recording` and
/// `info` must outlive the writer, and the writer the commit of `files`.
[[nodiscard]] std::unique_ptr<Writer> make_ephys_writer(const EphysRecording& recording,
                                                        const RecordingInfo& info,
                                                        const OutputRequest& request,
                                                        OutputFiles& files);

[[nodiscard]] StreamState stream_state(const EphysRecording& recording, const os::Path& output);

/// A folder can have new scales but not new channels. A file of samples alone can have anything.
[[nodiscard]] bool can_keep_ephys_header(const EphysRecording& recording, const RecordingInfo& info,
                                         const OutputRequest& request);

}  // namespace firth::formats
