#pragma once

#include <cstddef>
#include <cstdint>

#include "formats/edf/header.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// An EDF or BDF file that is open for reading.
struct EdfSource {
  const os::File& file;
  const EdfHeader& header;
  const EdfRecordLayout& layout;
  const RecordingInfo& info;

  /// Where a channel's samples of one record lie in the file.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t record, std::size_t channel = 0) const {
    return header.text().size() + (record * layout.bytes) + layout.offsets[channel];
  }
};

/// A reader of such a file, whose header has more for a sink to keep than its description.
class EdfFileReader : public Reader {
 public:
  [[nodiscard]] virtual EdfSource source() const = 0;

  /// The place in the header of one of info()'s channels.
  [[nodiscard]] virtual std::size_t place_of(std::size_t channel) const { return channel; }

  [[nodiscard]] std::vector<FilterNote> stated_bands() const final;
};

/// The most frames that a channel other than annotations has in a record; 0 if there is none.
[[nodiscard]] std::size_t most_frames_per_record(const RecordingInfo& info);

/// The greatest common divisor of the same channels' frames in a record.
[[nodiscard]] std::size_t common_frames_per_record(const RecordingInfo& info);

}  // namespace firth::formats
