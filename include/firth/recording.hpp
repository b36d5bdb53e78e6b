// Reading recordings. docs/formats.md lists the formats and what is taken from each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firth/view.hpp"

namespace firth {

enum class ChannelKind : std::uint8_t {
  signal,
  trigger,     ///< Status, event, sync or digital words.
  annotation,  ///< Text that is stored as if it were samples.
  unused,      ///< Its header gives it no scale.
};

/// "signal", "trigger" and so on.
[[nodiscard]] std::string_view name_of(ChannelKind kind) noexcept;

/// One channel. Its physical value is `gain × (stored − baseline)`.
struct Channel {
  std::string name;  ///< UTF-8, and not always unique.
  std::string unit;  ///< UTF-8; empty if the file gives none.
  ChannelKind kind = ChannelKind::signal;
  std::optional<double> rate;  ///< In Hz, if known.
  std::size_t frames_per_record = 1;
  double gain = 1;
  double baseline = 0;

  /// On a Neuropixels probe of known layout, how long after the start of its frame the channel is
  /// sampled, as a part of a frame.
  std::optional<double> adc_delay;
};

/// The start of a stretch without gaps, which lasts until the next one's first record.
struct Segment {
  std::uint64_t first_record = 0;
  double onset = 0;  ///< Seconds from the start of the recording.
};

/// What a recording holds.
///
/// Its length is counted in records: equal spans of time that hold a whole number of every
/// channel's frames. In most formats a record is one frame.
struct RecordingInfo {
  std::string format;                        ///< "EDF+", "SpikeGLX" and so on.
  std::vector<std::filesystem::path> files;  ///< The samples first, then any side files.
  SampleType type = SampleType::int16;       ///< The type that holds the stored values.
  std::vector<Channel> channels;
  std::optional<std::uint64_t> records;  ///< Not known for a pipe.
  std::vector<Segment> segments = {{}};  ///< At least one, from record 0.
  std::vector<std::string> warnings;
};

/// What a file without a header cannot say of itself. For any other file, a value that contradicts
/// its header is an error.
struct RawOptions {
  std::optional<std::size_t> channels{};  ///< Raw samples need this and `type`.
  std::optional<SampleType> type{};
  std::optional<double> rate{};
  std::optional<Layout> layout{};  ///< Interleaved unless set. A planar .npy is channels × frames.
};

namespace formats {
class Reader;
}

/// A recording on disk, open for reading. It is for one thread at a time.
class Recording {
 public:
  /// Reads the header. The extension picks the format. Throws FileError if the file is missing,
  /// damaged or a pipe, and InvalidArgument if `raw` is incomplete or contradicts it.
  explicit Recording(const std::filesystem::path& path, const RawOptions& raw = {});

  Recording(Recording&& other) noexcept;
  Recording& operator=(Recording&& other) noexcept;
  ~Recording();

  [[nodiscard]] const RecordingInfo& info() const noexcept;

  /// Fills `out`, which is float32 or float64, with the physical values of `channels` from
  /// `first_frame` on; a missing sample is NaN. Throws InvalidArgument unless they share a rate and
  /// have that many frames.
  void read(std::span<const std::size_t> channels, std::uint64_t first_frame, View out);

 private:
  std::unique_ptr<formats::Reader> reader_;
};

}  // namespace firth
