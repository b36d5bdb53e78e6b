// Samples of one type and rate with nothing between them: the body of most formats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "formats/format.hpp"

namespace firth::formats {

/// How samples are stored, where that is not simply as a SampleType in this machine's byte order.
struct Encoding {
  std::size_t size = 0;  ///< Bytes per sample.
  void (*decode)(const std::byte* from, void* to, std::size_t count) = nullptr;
};

/// Where the samples lie in a file.
struct FrameArea {
  std::uint64_t offset = 0;
  SampleType type = SampleType::int16;
  std::size_t channels = 0;
  Layout layout = Layout::interleaved;
  std::optional<std::uint64_t> frames;  ///< Known unless a pipe is involved; planar needs it.

  [[nodiscard]] BlockShape shape() const { return {layout, {channels, Column{type, 1}}}; }
};

/// The frames in `bytes`. Throws a FileError with the channel counts that would fit unless they are
/// whole.
[[nodiscard]] std::uint64_t count_frames(std::string_view file, std::uint64_t bytes,
                                         std::size_t channels, SampleType type);

/// A reader of a FrameArea, to which a format adds its header and its writer.
class FrameReader : public Reader {
 public:
  FrameReader(os::File file, const FrameArea& area, RecordingInfo info, Encoding encoding = {});

  [[nodiscard]] const RecordingInfo& info() const noexcept final { return info_; }
  [[nodiscard]] const BlockShape& shape() const noexcept final { return shape_; }
  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override;

 protected:
  [[nodiscard]] os::File& file() noexcept { return file_; }

 private:
  void read_samples(std::uint64_t first, std::size_t count, View to);

  os::File file_;
  FrameArea area_;
  RecordingInfo info_;
  BlockShape shape_;
  Encoding encoding_;
  AlignedBuffer encoded_;
};

/// A writer of a FrameArea, to which a format adds its header.
class FrameWriter : public Writer {
 public:
  /// With an offset, or planar, `file` must not be a stream.
  FrameWriter(os::File& file, const FrameArea& area);

  [[nodiscard]] const BlockShape& shape() const noexcept final { return shape_; }
  void write(const Block& block, std::size_t records) override;
  Outcome finish(std::vector<std::string>& /*warnings*/) override { return Outcome::complete; }

 protected:
  [[nodiscard]] std::uint64_t frames_written() const noexcept { return written_; }

 private:
  os::File& file_;
  FrameArea area_;
  BlockShape shape_;
  std::uint64_t written_ = 0;
};

}  // namespace firth::formats
