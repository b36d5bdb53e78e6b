// An Open Ephys recording, and what a run over many needs to know of its output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "formats/open_ephys/folders.hpp"
#include "formats/open_ephys/structure.hpp"

namespace firth::formats {

/// Its RecordingInfo::format. The second of its files is the header.
inline constexpr std::string_view ephys_format = "Open Ephys";

/// A recording, opened for one of its streams.
struct EphysRecording {
  EphysStructure structure;
  os::Path header;
  os::Path root;
  std::size_t stream = 0;
  EphysContents contents{};  ///< Without the stream's own samples.
  std::int64_t first_number = 0;
  std::int64_t number_step = 1;

  [[nodiscard]] const EphysSource& source() const { return structure.streams()[stream]; }
};

/// What an output that exists holds of a stream.
enum class StreamState : std::uint8_t {
  other,       ///< The stream filtered, or nothing that can be told.
  unfiltered,  ///< The stream, with nothing done to it.
  awaited,     ///< A copy that came along with another stream, for this one's job to replace.
};

/// Throws FileError if the input cannot be read.
[[nodiscard]] StreamState ephys_stream_state(const os::Path& input, const os::Path& output,
                                             std::string_view encoding);

}  // namespace firth::formats
