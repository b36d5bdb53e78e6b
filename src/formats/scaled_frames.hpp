// Frames of integers whose header has a gain, and no offset, that follows the results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "formats/frames.hpp"
#include "formats/scale.hpp"

namespace firth::formats {

/// Writes a FrameArea of int16 or int32, to which a format adds its header.
///
/// With StepPolicy::keep_unless_clipped, the first pass takes the frames just as they are stored,
/// and so costs what a FrameWriter does. Only if it clipped do two more follow: one that measures,
/// and one on the new scale. A channel that the job has given a new unit saturates instead.
class ScaledFrameWriter : public Writer {
 public:
  /// `file` is not a stream, and the area's length is known. `info` must outlive the writer.
  ScaledFrameWriter(os::File& file, const FrameArea& area, const RecordingInfo& info,
                    const OutputRequest& request, StepPolicy policy);

  [[nodiscard]] const BlockShape& shape() const noexcept final { return shape_; }
  void write(const Block& block, std::size_t records) final;
  [[nodiscard]] bool has_scale() const noexcept final { return true; }
  void take_clipped_counts(std::span<const std::uint64_t> counts) final;
  Outcome finish(std::vector<std::string>& warnings) final;

 protected:
  [[nodiscard]] const Channel& channel(std::size_t column) const noexcept {
    return channels_[column].description;
  }

 private:
  /// Is called once, if any step must change. `steps` has each column's, as a multiple of the
  /// input's: 1 where the old one serves. The format puts them into its header, and raises each to
  /// what the header then states. Where channels share a gain, it raises them all, copied ones too.
  virtual void state_steps(std::span<double> steps) = 0;

  /// Is called when the samples are complete.
  virtual void write_header(std::vector<std::string>& warnings) = 0;

  /// Puts samples, from this one of the area on, into the file. Calls do not overlap. A format that
  /// has other bytes among its frames does this itself, and gives the area no length.
  virtual void store(std::uint64_t first, std::span<const std::byte> bytes);

  enum class Pass : std::uint8_t { as_stored, measuring, rescaled };

  /// Room for some frames as they will be stored, for one thread.
  struct Scratch {
    Block rows;
    AlignedBuffer frames;
  };

  void start_measuring();
  [[nodiscard]] bool choose_steps();
  void write_piece(const Block& block, std::size_t first, std::size_t count, std::size_t worker);
  void write_samples(std::uint64_t first, std::span<const std::byte> bytes);

  os::File& file_;
  FrameArea area_;
  const RecordingInfo& info_;
  std::vector<OutputChannel> channels_;
  BlockShape shape_;
  ThreadPool pool_;
  OutputScales scales_;
  std::size_t piece_frames_;
  std::vector<Scratch> scratch_;
  std::mutex writing_;
  Pass pass_ = Pass::as_stored;
  bool clipped_ = false;
  std::uint64_t written_ = 0;
};

}  // namespace firth::formats
