// The files that go along with a filtered Open Ephys stream.
//
// Some are as long as the recording, so they are written step by step with the samples: the job's
// progress is then true, and it can be cancelled at any time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format.hpp"
#include "formats/open_ephys/structure.hpp"

namespace firth::formats {

/// Writes a file up to a share of its length, which never falls and ends at 1.
using Companion = std::function<void(os::File& to, double share)>;

/// How a stream's sample numbers change. Those that followed each other still do.
struct Renumbering {
  Ratio ratio{};
  std::int64_t first = 0;    ///< The number of the stream's first frame.
  std::uint64_t frames = 0;  ///< Events stay within so many from the first, unless it is 0.

  [[nodiscard]] std::int64_t operator()(std::int64_t number) const;
};

[[nodiscard]] Companion copy_of(const os::Path& from);

/// For a .npy file of the times of events. Whole numbers count samples, and are renumbered; others
/// are seconds, and stay. Throws FileError.
[[nodiscard]] Companion renumbered_times(const os::Path& from, const Renumbering& renumber);

/// The same for the times of a stream's frames, whose numbers usually rise by `number_step`: there
/// is one for each frame of `channel`.
[[nodiscard]] Companion resampled_times(const os::Path& from, const Renumbering& renumber,
                                        std::int64_t number_step, const RecordingInfo& info,
                                        const OutputChannel& channel);

/// sync_messages.txt with the rate and first sample of one stream changed.
[[nodiscard]] std::string resampled_sync_messages(std::string_view text, const EphysSource& stream,
                                                  const Renumbering& renumber);

}  // namespace firth::formats
