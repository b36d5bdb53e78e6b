#include "formats/hdf5/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/copy_samples.hpp"
#include "base/text.hpp"

namespace firth::formats {
namespace {

// A step along the axis of time is a frame, or an epoch.
class Hdf5Window {
 public:
  Hdf5Window(const Hdf5Object& dataset, Layout layout, SampleType type,
             std::vector<std::size_t> columns, std::uint64_t most_bytes)
      : dataset_(dataset),
        layout_(layout),
        type_(type),
        columns_(std::move(columns)),
        axis_(layout == Layout::planar ? 1 : 0),
        step_frames_(dataset.shape().size() == 3 ? dataset.shape()[1] : 1) {
    constexpr std::uint64_t least_bytes = 1U << 20U;
    const std::uint64_t frame_bytes = columns_.size() * size_of(type);
    if (step_frames_ > most_bytes / frame_bytes) {
      dataset.refuse(fmt::format("has epochs of more than {}", byte_size(most_bytes)));
    }
    const std::uint64_t step_bytes = step_frames_ * frame_bytes;
    const std::uint64_t chunk = std::max<std::uint64_t>(dataset.chunk()[axis_], 1);
    steps_ = std::min(round_up(divide_up(least_bytes, step_bytes), chunk), most_bytes / step_bytes);
  }

  void read(std::uint64_t first, std::size_t count, const Block& block) {
    const std::vector<ColumnRun> runs = block.runs(columns_);
    ThreadPool this_thread(1);
    for (std::size_t done = 0; done < count;) {
      const std::uint64_t frame = first + done;
      if (frame < first_ || frame - first_ >= held_.frames) move_to(frame);
      const std::size_t frames = std::min<std::size_t>(count - done, first_ + held_.frames - frame);
      std::size_t channel = 0;
      for (const ColumnRun& run : runs) {
        copy_samples(held_.slice_channels(channel, run.count).slice_frames(frame - first_, frames),
                     block.view(run).slice_frames(done, frames), this_thread);
        channel += run.count;
      }
      done += frames;
    }
  }

 private:
  void move_to(std::uint64_t frame) {
    const std::uint64_t step = frame / step_frames_ / steps_ * steps_;
    const std::uint64_t steps = std::min(steps_, dataset_.shape()[axis_] - step);
    held_ = {};
    memory_.reserve(steps * step_frames_ * columns_.size() * size_of(type_));
    dataset_.read(axis_, step, steps, type_, memory_.data());
    first_ = step * step_frames_;
    held_ = dense_view(memory_.data(), type_, columns_.size(), steps * step_frames_, layout_);
  }

  Hdf5Object dataset_;
  Layout layout_;
  SampleType type_;
  std::vector<std::size_t> columns_;
  std::size_t axis_;
  std::uint64_t step_frames_;
  std::uint64_t steps_ = 0;
  AlignedBuffer memory_;
  std::uint64_t first_ = 0;
  View held_;
};

}  // namespace

ReadFrames hdf5_frames(const Hdf5Object& dataset, Layout layout, SampleType type,
                       std::vector<std::size_t> columns, std::uint64_t most_bytes) {
  return std::bind_front(
      &Hdf5Window::read,
      std::make_shared<Hdf5Window>(dataset, layout, type, std::move(columns), most_bytes));
}

}  // namespace firth::formats
