// A lane takes some channels from each input block, through one stage, to the output block.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "base/thread_pool.hpp"
#include "formats/block.hpp"
#include "pipeline/stages.hpp"

namespace firth::pipeline {

/// Channels that are alike on both sides, and what is done to them.
struct Route {
  std::vector<std::size_t> sources;  ///< Columns of the input.
  std::vector<std::size_t> targets;  ///< Columns of the output.
  SampleType output_type = SampleType::float32;
  std::unique_ptr<Stage> stage;
  std::size_t taps = 1;
  std::size_t decimate = 1;
  std::size_t held_frames = 0;  ///< The most input frames whose results the stage holds back.
  std::size_t stage_bytes_per_frame = 0;  ///< What the stage holds for each frame that it writes.
};

/// Shows some columns of a block as one view: in place if they are evenly spaced, as they nearly
/// always are, and else through a copy.
class Port {
 public:
  /// `block` is like all that the port will be given.
  Port(const formats::Block& block, const formats::BlockShape& shape,
       const std::vector<std::size_t>& columns, ThreadPool& pool);

  [[nodiscard]] std::size_t frames_per_record() const noexcept { return frames_per_record_; }

  /// The first `frames` of the columns.
  [[nodiscard]] ConstView gather(const formats::Block& block, std::size_t frames);

  /// Where to write what is meant for frame `first` and on; scatter() then puts it there.
  [[nodiscard]] View room(const formats::Block& block, std::size_t first) const;
  void scatter(const formats::Block& block, std::size_t first, std::size_t frames);

  /// Copies `frames` from frame `first` of one block to the start of another.
  void carry(const formats::Block& from, std::size_t first, std::size_t frames,
             const formats::Block& to);

 private:
  std::vector<formats::ColumnRun> runs_;
  std::size_t frames_per_record_;
  AlignedBuffer memory_;
  View copy_;  // Unused if there is one run.
  ThreadPool* pool_;
};

/// Stages hold back different amounts, so each lane fills the output block to a level of its own.
/// The records that all have filled are written, and what lies above moves to the next block.
class Lane {
 public:
  Lane(Stage& stage, Port in, Port out)
      : stage_(&stage), in_(std::move(in)), out_(std::move(out)) {}

  void process(const formats::Block& in, std::size_t records, const formats::Block& out);
  void end_segment(const formats::Block& out);

  [[nodiscard]] std::size_t filled_records() const noexcept {
    return filled_ / out_.frames_per_record();
  }

  /// Goes on in `next`, now that the first `records` of `full` are to be written.
  void move_on(const formats::Block& full, std::size_t records, const formats::Block& next);

 private:
  void fill(const formats::Block& out, std::size_t frames);

  Stage* stage_;
  Port in_;
  Port out_;
  std::size_t filled_ = 0;
};

}  // namespace firth::pipeline
