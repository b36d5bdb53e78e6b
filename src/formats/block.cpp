#include "formats/block.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"

namespace firth::formats {
namespace {

// An odd number of cache lines, so that rows which are walked side by side fall in different sets.
std::size_t row_bytes(const Column& column, std::size_t records) {
  const std::size_t bytes = records * column.frames_per_record * size_of(column.type);
  return (divide_up(bytes, cache_line) | 1U) * cache_line;
}

// Rows that are alike become neighbours, whatever lies between them in the file.
std::vector<std::size_t> row_order(const std::vector<Column>& columns) {
  std::vector<std::size_t> order(columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(columns[a].type, columns[a].frames_per_record) <
           std::pair(columns[b].type, columns[b].frames_per_record);
  });
  return order;
}

}  // namespace

std::size_t BlockShape::bytes_per_record() const noexcept {
  std::size_t bytes = 0;
  for (const Column& column : columns) bytes += column.frames_per_record * size_of(column.type);
  return bytes;
}

Block::Block(const BlockShape& shape, std::size_t records) : columns_(shape.columns.size()) {
  const bool planar = shape.layout == Layout::planar;
  std::size_t bytes = 0;
  for (const Column& column : shape.columns) bytes += row_bytes(column, records);
  memory_.reserve(bytes);

  auto* next = memory_.as<std::byte>();
  const auto frame_stride = static_cast<std::ptrdiff_t>(planar ? 1 : columns_.size());
  for (const std::size_t index : row_order(shape.columns)) {
    const Column& column = shape.columns[index];
    columns_[index] = {next, column.type, 1, records * column.frames_per_record, 1, frame_stride};
    next += planar ? row_bytes(column, records) : size_of(column.type);
  }
}

View Block::all() const noexcept {
  const auto* const first = static_cast<const std::byte*>(columns_.front().data);
  const auto* const next =
      static_cast<const std::byte*>(columns_[columns_.size() > 1 ? 1 : 0].data);
  const auto size = static_cast<std::ptrdiff_t>(size_of(columns_.front().type));
  return view({.first = 0, .count = columns_.size(), .stride = (next - first) / size});
}

View Block::view(const ColumnRun& run) const noexcept {
  View result = columns_[run.first];
  result.channels = run.count;
  result.channel_stride = run.stride;
  return result;
}

std::vector<ColumnRun> Block::runs(std::span<const std::size_t> columns) const {
  std::vector<ColumnRun> result;
  const std::byte* previous = nullptr;
  for (const std::size_t index : columns) {
    const auto* start = static_cast<const std::byte*>(columns_[index].data);
    const auto size = static_cast<std::ptrdiff_t>(size_of(columns_[index].type));
    const std::ptrdiff_t stride = result.empty() ? 0 : (start - previous) / size;
    if (!result.empty() && (result.back().count == 1 || result.back().stride == stride)) {
      result.back().stride = stride;
      ++result.back().count;
    } else {
      result.push_back({.first = index, .count = 1, .stride = 1});
    }
    previous = start;
  }
  return result;
}

}  // namespace firth::formats
