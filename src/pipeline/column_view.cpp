#include "pipeline/column_view.hpp"

#include "base/copy_samples.hpp"

namespace firth::pipeline {

using formats::Block;
using formats::ColumnRun;

ColumnView::ColumnView(const Block& block, Layout layout, std::span<const std::size_t> columns,
                       ThreadPool& pool)
    : runs_(block.runs(columns)), pool_(&pool) {
  if (runs_.size() == 1) return;
  const View one = block.column(columns.front());
  memory_.reserve(columns.size() * one.frames * size_of(one.type));
  copy_ = dense_view(memory_.data(), one.type, columns.size(), one.frames, layout);
}

ConstView ColumnView::gather(const Block& block, std::size_t frames) {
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

View ColumnView::room(const Block& block, std::size_t first) const {
  if (runs_.size() > 1) return copy_.slice_frames(0, copy_.frames - first);
  const View all = block.view(runs_.front());
  return all.slice_frames(first, all.frames - first);
}

void ColumnView::scatter(const Block& block, std::size_t first, std::size_t frames) {
  if (runs_.size() == 1) return;
  std::size_t channel = 0;
  for (const ColumnRun& run : runs_) {
    copy_samples(copy_.slice_frames(0, frames).slice_channels(channel, run.count),
                 block.view(run).slice_frames(first, frames), *pool_);
    channel += run.count;
  }
}

void ColumnView::carry(const Block& from, std::size_t first, std::size_t frames, const Block& to) {
  for (const ColumnRun& run : runs_) {
    copy_samples(from.view(run).slice_frames(first, frames), to.view(run).slice_frames(0, frames),
                 *pool_);
  }
}

}  // namespace firth::pipeline
