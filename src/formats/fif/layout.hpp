// Where the frames of a FIF output lie in its files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace firth::formats::fif {

/// Frames with no gap among them.
struct Stretch {
  std::uint64_t frames = 0;
  std::int64_t first_sample = 0;  ///< Numbers count skipped frames too.
};

/// Buffers that follow each other in one part. All but the last are full.
struct Run {
  std::uint64_t first = 0;
  std::uint64_t frames = 0;
  std::int64_t first_sample = 0;
  std::int64_t skipped = 0;  ///< Frames, by a tag that stands just before the run.
  std::size_t part = 0;
  std::uint64_t offset = 0;  ///< Of the first buffer's tag.
};

/// A shorter last stretch moves no frame, so a pipe is laid out as if it were as long as can be.
class FrameLayout {
 public:
  /// `head_size` gives the bytes before the first buffer of a part.
  FrameLayout(std::span<const Stretch> stretches, std::size_t frame_bytes, double rate,
              const std::function<std::size_t(std::size_t)>& head_size);

  [[nodiscard]] const std::vector<Run>& runs() const noexcept { return runs_; }
  [[nodiscard]] std::size_t buffer_frames() const noexcept { return buffer_frames_; }
  [[nodiscard]] const Run& run_of(std::uint64_t frame) const;

  /// Of a run's frame, counted from its first.
  [[nodiscard]] std::uint64_t offset_of(const Run& run, std::uint64_t frame) const;
  [[nodiscard]] std::uint64_t end_of(const Run& run) const;

 private:
  std::size_t frame_bytes_;
  std::size_t buffer_frames_;
  std::vector<Run> runs_;
};

/// A tag that says how much is skipped.
inline constexpr std::size_t skip_bytes = 20;

}  // namespace firth::formats::fif
