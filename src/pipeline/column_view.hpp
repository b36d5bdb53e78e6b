#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "formats/block.hpp"

namespace firth::pipeline {

/// Shows some columns of a block, which are alike, as one view: in place if they are evenly spaced,
/// as they nearly always are, and else through a copy.
class ColumnView {
 public:
  /// `block` is like all that it will be given.
  ColumnView(const formats::Block& block, Layout layout, std::span<const std::size_t> columns,
             ThreadPool& pool);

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
  AlignedBuffer memory_;
  View copy_;  // Unused if there is one run.
  ThreadPool* pool_;
};

}  // namespace firth::pipeline
