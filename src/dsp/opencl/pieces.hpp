#pragma once

#include <algorithm>
#include <cstddef>

#include "dsp/backend.hpp"

namespace firth::dsp::opencl {

/// Samples handed to a device at a time: milliseconds on the bus, which dwarf the cost of the
/// commands, yet few enough to stay in its cache and for the first piece to start soon.
inline constexpr std::size_t default_piece_samples = std::size_t{4} << 20;

/// Kernels count a piece's samples in 32 bits.
inline constexpr std::size_t largest_piece_samples = std::size_t{1} << 30;

/// Frames [frame, frame + frames) of channels [channel, channel + channels).
struct Piece {
  std::size_t channel, channels, frame, frames;

  [[nodiscard]] Samples of(const Samples& samples) const noexcept {
    return samples.slice_channels(channel, channels).slice_frames(frame, frames);
  }

  /// The frames are those of the tile's output.
  [[nodiscard]] Tile of(const Tile& tile, std::size_t decimate) const noexcept {
    return tile.slice_channels(channel, channels).slice_outputs(frame, frames, decimate);
  }
};

/// Cuts channels × frames into pieces of about `samples` samples, and of all channels if that
/// leaves them at least `least_frames` long.
class Pieces {
 public:
  Pieces(std::size_t channels, std::size_t frames, std::size_t samples,
         std::size_t least_frames = 1) noexcept
      : channels_(channels),
        frames_(frames),
        length_(std::clamp<std::size_t>(std::max(samples / channels, least_frames), 1,
                                        std::max<std::size_t>(frames, 1))),
        width_(std::clamp<std::size_t>(samples / std::max(length_, least_frames), 1, channels)) {}

  [[nodiscard]] bool several() const noexcept { return length_ < frames_ || width_ < channels_; }

  /// The frames of the longest piece.
  [[nodiscard]] std::size_t length() const noexcept { return length_; }

  template <class Function>
  void each(const Function& function) const {
    for (std::size_t frame = 0; frame < frames_; frame += length_) {
      for (std::size_t channel = 0; channel < channels_; channel += width_) {
        function(Piece{channel, std::min(width_, channels_ - channel), frame,
                       std::min(length_, frames_ - frame)});
      }
    }
  }

 private:
  std::size_t channels_;
  std::size_t frames_;
  std::size_t length_;
  std::size_t width_;
};

}  // namespace firth::dsp::opencl
