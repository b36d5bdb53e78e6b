#include "pipeline/block_size.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace firth::pipeline {
namespace {

// The engine goes over the last N frames again with each block, so blocks are many times as long.
constexpr std::size_t lengths_per_block = 16;

// Less input than this does not pay for handing a block from thread to thread.
constexpr std::size_t least_block_bytes = 4U << 20U;

// For the two input blocks, the two output blocks and what the stages hold of one.
constexpr std::size_t block_budget_bytes = 112U << 20U;

std::size_t input_frames(const formats::Reader& reader, const Route& route) {
  return reader.shape().columns[route.sources.front()].frames_per_record;
}

std::size_t efficient_records(const formats::Reader& reader, std::span<const Route> routes) {
  const std::size_t input_bytes = reader.shape().bytes_per_record();
  std::size_t bytes = 2 * input_bytes;
  std::size_t filter_records = 1;
  for (const Route& route : routes) {
    const std::size_t frames = input_frames(reader, route);
    const std::size_t output_bytes = route.targets.size() * size_of(route.output_type);
    bytes += divide_up(frames * ((2 * output_bytes) + route.stage_bytes_per_frame), route.decimate);
    filter_records = std::max(filter_records, divide_up(route.taps, frames));
  }
  const std::size_t wanted =
      std::max(lengths_per_block * filter_records, least_block_bytes / input_bytes);
  // The engine holds one filter's length of input whatever the block, so less would save little.
  return std::max(filter_records, std::min(wanted, block_budget_bytes / bytes));
}

}  // namespace

BlockSize choose_block_size(const formats::Reader& reader, const formats::BlockShape& output,
                            std::span<const Route> routes) {
  const RecordingInfo& info = reader.info();
  const std::uint64_t all_records = info.records.value_or(UINT64_MAX);
  const std::size_t records =
      std::min<std::uint64_t>(efficient_records(reader, routes), all_records);

  // The lane that holds back most leaves all the others that far ahead.
  std::size_t lag = 0;
  for (const Route& route : routes) {
    const std::size_t held = route.held_frames + route.decimate;
    lag = std::max(lag, divide_up(held, input_frames(reader, route)));
  }
  const std::size_t span = std::min<std::uint64_t>(records + lag + 1, all_records);

  BlockSize size{records, 0};
  for (const Route& route : routes) {
    const std::size_t frames = divide_up(span * input_frames(reader, route), route.decimate) + 1;
    const std::size_t per_record = output.columns[route.targets.front()].frames_per_record;
    size.output_records = std::max(size.output_records, divide_up(frames, per_record));
  }
  return size;
}

}  // namespace firth::pipeline
