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
  std::size_t held_records = 1;
  for (const Destination& destination : destinations) {
    for (const Route& route : destination.routes) {
      const std::size_t frames = route.input_frames_per_record();
      const SampleType type = destination.writer->shape().columns[route.targets().front()].type;
      const dsp::Stage& chain = route.stage();
      const double frame_bytes =
          static_cast<double>(2 * route.targets().size() * size_of(type)) * chain.rate_ratio();
      record_bytes += static_cast<double>(frames) * frame_bytes;
      // The output blocks also have room for what is held back, which is half the overlap at zero
      // phase.
      kept_bytes += (chain.kept_samples() * std::max(size_of(type), sizeof(float))) +
                    std::llround(static_cast<double>(chain.overlap()) * frame_bytes / 2);
      overlap_records = std::max(overlap_records, divide_up(chain.overlap() + 1, frames));
      // A stage keeps about twice what it goes over again.
      const std::size_t held =
          std::min<std::uint64_t>(chain.overlap(), chain.kept_samples() / chain.in_channels() / 2);
      // With a long filter after a fall in rate, a whole block also lies between the first stages.
      if (held < chain.overlap() && chain.rate_ratio() < 1) {
        record_bytes += static_cast<double>(frames * chain.in_channels() * sizeof(float));
      }
      held_records = std::max(held_records, divide_up(held + 1, frames));
    }
  }
  const std::size_t wanted =
      std::max(overlaps_per_block * overlap_records, least_block_bytes / input_bytes);
  const auto affordable = static_cast<std::size_t>(block_budget_bytes / record_bytes);
  // A chain holds that much whatever the block, so less would save little. It is less than the
  // overlap where a long filter follows a fall in rate.
  const std::size_t records =
      std::min<std::uint64_t>(std::max(held_records, std::min(wanted, affordable)),
                              reader.info().records.value_or(UINT64_MAX));
  require_memory(kept_bytes + std::llround(record_bytes * static_cast<double>(records)),
                 "this job");
  return records;
}

}  // namespace firth::pipeline
