// The memory in which samples travel from a reader, through the stages, to a writer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "firth/view.hpp"

namespace firth::formats {

/// How one channel is held in a block.
struct Column {
  SampleType type = SampleType::int16;
  std::size_t frames_per_record = 1;

  friend bool operator==(const Column&, const Column&) = default;
};

struct BlockShape {
  /// Interleaved columns are all alike, and make frames with no gaps, as in a file.
  Layout layout = Layout::interleaved;
  std::vector<Column> columns;

  /// What int16 columns hold for a sample that is missing, if the format has such a value.
  std::optional<std::int16_t> missing;

  [[nodiscard]] std::size_t bytes_per_record() const noexcept;
};

/// Columns that are alike and evenly spaced, so that one view holds them all.
struct ColumnRun {
  std::size_t first = 0;
  std::size_t count = 0;
  std::ptrdiff_t stride = 0;
};

/// Room for some records of every channel.
class Block {
 public:
  /// Throws OutOfMemory.
  Block(const BlockShape& shape, std::size_t records);

  /// All the room of one channel.
  [[nodiscard]] View column(std::size_t index) const noexcept { return columns_[index]; }

  /// All the room of a block whose columns are all alike.
  [[nodiscard]] View all() const noexcept;

  /// All the room of a run, which may come from any block of the same shape and size.
  [[nodiscard]] View view(const ColumnRun& run) const noexcept;

  /// Cuts columns that are alike into as few runs as keep their order.
  [[nodiscard]] std::vector<ColumnRun> runs(std::span<const std::size_t> columns) const;

 private:
  AlignedBuffer memory_;
  std::vector<View> columns_;
};

/// The first `count` samples that a view starts with, which must follow each other.
[[nodiscard]] inline std::span<std::byte> leading_bytes(View view, std::size_t count) noexcept {
  return {static_cast<std::byte*>(view.data), count * size_of(view.type)};
}

}  // namespace firth::formats
