// structure.oebin, the JSON header of an Open Ephys recording folder.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "firth/recording.hpp"

namespace firth::formats {

/// One entry of the header's "continuous", "events" or "spikes".
struct EphysSource {
  os::Path folder;  ///< From the recording's folder, which it never leaves.
  std::string stream_name;
  double rate = 0;
};

class EphysStructure {
 public:
  /// Throws FileError.
  explicit EphysStructure(const os::Path& path);

  [[nodiscard]] const std::vector<EphysSource>& streams() const noexcept { return streams_; }
  [[nodiscard]] const std::vector<EphysSource>& events() const noexcept { return events_; }
  [[nodiscard]] const std::vector<EphysSource>& spikes() const noexcept { return spikes_; }

  /// Throws FileError.
  [[nodiscard]] std::vector<Channel> channels(std::size_t stream) const;

  /// Whether an event source counts the samples of this stream.
  [[nodiscard]] bool follows(const EphysSource& events, std::size_t stream) const;

  /// The header once a stream is filtered: with the note, and the new rate of it and its events.
  [[nodiscard]] std::string filtered_text(std::size_t stream, std::size_t decimate,
                                          std::string_view note) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<EphysSource> streams_;
  std::vector<EphysSource> events_;
  std::vector<EphysSource> spikes_;
};

}  // namespace firth::formats
