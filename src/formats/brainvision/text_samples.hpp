// BrainVision samples as text: a line for each frame, or for each channel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/brainvision/ini.hpp"
#include "formats/frames.hpp"
#include "formats/reading/cursor.hpp"

namespace firth::formats {

class VisionText {
 public:
  /// Scans the file, to count its frames and to note where they lie. Throws FileError.
  VisionText(const VisionIni& header, const os::Path& path, const FrameArea& area,
             const os::WhileWaiting& while_waiting, std::vector<std::string>& warnings);
  VisionText(const VisionText&) = delete;
  VisionText& operator=(const VisionText&) = delete;
  ~VisionText() = default;

  [[nodiscard]] std::uint64_t frames() const noexcept { return frames_; }

  /// Into a block of float64, in the area's layout.
  void read(std::uint64_t first, std::size_t count, const Block& block);

 private:
  [[nodiscard]] bool is_separator(char letter) const noexcept;
  [[nodiscard]] bool next_word(Cursor& text);
  [[nodiscard]] bool next_line(Cursor& text);
  [[nodiscard]] double next_number(Cursor& text);
  void scan_frames(Cursor& text, std::vector<std::string>& warnings);
  void scan_channels(Cursor& text);

  os::File file_;
  FrameArea area_;
  char point_ = '.';
  std::int64_t skipped_columns_ = 0;
  std::uint64_t frames_ = 0;
  std::string word_;

  // The places of frames at even steps: one list for all channels, or one for each.
  std::vector<std::vector<std::uint64_t>> marks_;
};

}  // namespace firth::formats
