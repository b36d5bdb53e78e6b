#include "pipeline/block_size.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"

namespace firth::pipeline {
namespace {

// A chain goes over its overlap again with each block, so blocks are many times as long.
constexpr std::size_t overlaps_per_block = 16;

// Less input than this does not pay for handing a block from thread to thread.
constexpr std::size_t least_block_bytes = 4U << 20U;

// For the two blocks of the input, and the two of each output.
constexpr double block_budget_bytes = 112U << 20U;

}  // namespace

std::size_t choose_block_records(const formats::Reader& reader,
                                 std::span<const Destination> destinations) {
  const std::size_t input_bytes = reader.shape().bytes_per_record();
  auto record_bytes = static_cast<double>(2 * input_bytes);
  std::uint64_t kept_bytes = 0;
  std::size_t overlap_records = 1;
  for (const Destination& destination : destinations) {
    for (const Route& route : destination.routes) {
      const std::size_t frames = route.input_frames_per_record();
      const SampleType type = destination.writer->shape().columns[route.targets().front()].type;
      record_bytes += static_cast<double>(2 * frames * route.targets().size() * size_of(type)) *
                      route.stage().rate_ratio();
      kept_bytes += route.stage().kept_samples() * std::max(size_of(type), sizeof(float));
      overlap_records = std::max(overlap_records, divide_up(route.stage().overlap() + 1, frames));
    }
  }
  const std::size_t wanted =
      std::max(overlaps_per_block * overlap_records, least_block_bytes / input_bytes);
  const auto affordable = static_cast<std::size_t>(block_budget_bytes / record_bytes);
  // A chain holds its overlap of input whatever the block, so less would save little.
  const std::size_t records =
      std::min<std::uint64_t>(std::max(overlap_records, std::min(wanted, affordable)),
                              reader.info().records.value_or(UINT64_MAX));
  require_memory(kept_bytes + std::llround(record_bytes * static_cast<double>(records)),
                 "this job");
  return records;
}

}  // namespace firth::pipeline
