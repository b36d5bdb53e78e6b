#include "pipeline/lane.hpp"

#include "base/copy_samples.hpp"

namespace firth::pipeline {

using formats::Block;
using formats::ColumnRun;

Port::Port(const Block& block, const formats::BlockShape& shape,
           const std::vector<std::size_t>& columns, ThreadPool& pool)
    : runs_(block.runs(columns)),
      frames_per_record_(shape.columns[columns.front()].frames_per_record),
      pool_(&pool) {
  if (runs_.size() == 1) return;
  const View one = block.column(columns.front());
  memory_.reserve(columns.size() * one.frames * size_of(one.type));
  copy_ = dense_view(memory_.data(), one.type, columns.size(), one.frames, shape.layout);
}

ConstView Port::gather(const Block& block, std::size_t frames) {
  if (runs_.size() == 1) return block.view(runs_.front()).slice_frames(0, frames);
  const View copy = copy_.slice_frames(0, frames);
  std::size_t channel = 0;
  for (const ColumnRun& run : runs_) {
    copy_samples(block.view(run).slice_frames(0, frames), copy.slice_channels(channel, run.count),
                 *pool_);
    channel += run.count;
  }
  return copy;
}

View Port::room(const Block& block, std::size_t first) const {
  if (runs_.size() > 1) return copy_.slice_frames(0, copy_.frames - first);
  const View all = block.view(runs_.front());
  return all.slice_frames(first, all.frames - first);
}

void Port::scatter(const Block& block, std::size_t first, std::size_t frames) {
  if (runs_.size() == 1) return;
  std::size_t channel = 0;
  for (const ColumnRun& run : runs_) {
    copy_samples(copy_.slice_frames(0, frames).slice_channels(channel, run.count),
                 block.view(run).slice_frames(first, frames), *pool_);
    channel += run.count;
  }
}

void Port::carry(const Block& from, std::size_t first, std::size_t frames, const Block& to) {
  for (const ColumnRun& run : runs_) {
    copy_samples(from.view(run).slice_frames(first, frames), to.view(run).slice_frames(0, frames),
                 *pool_);
  }
}

void Lane::process(const Block& in, std::size_t records, const Block& out) {
  const ConstView frames = in_.gather(in, records * in_.frames_per_record());
  fill(out, stage_->process(frames, out_.room(out, filled_)));
}

void Lane::end_segment(const Block& out) {
  fill(out, stage_->finish(out_.room(out, filled_)));
}

void Lane::fill(const Block& out, std::size_t frames) {
  out_.scatter(out, filled_, frames);
  filled_ += frames;
}

void Lane::move_on(const Block& full, std::size_t records, const Block& next) {
  const std::size_t written = records * out_.frames_per_record();
  filled_ -= written;
  out_.carry(full, written, filled_, next);
}

}  // namespace firth::pipeline
