#include "pipeline/pump.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>

#include "formats/channels.hpp"

namespace firth::pipeline {
namespace {

// The records of one input block. A block never crosses a gap.
struct Stretch {
  std::size_t segment = 0;
  std::uint64_t first = 0;
  std::size_t count = 0;
  bool ends_segment = false;
};

Stretch stretch_from(const RecordingInfo& info, std::size_t segment, std::uint64_t first,
                     std::size_t most) {
  const std::uint64_t left = formats::segment_end(info, segment).value_or(UINT64_MAX) - first;
  return {segment, first, static_cast<std::size_t>(std::min<std::uint64_t>(left, most)),
          left <= most};
}

std::optional<Stretch> stretch_after(const RecordingInfo& info, const Stretch& last,
                                     std::size_t most) {
  const std::size_t segment = last.segment + (last.ends_segment ? 1 : 0);
  if (segment == info.segments.size()) return std::nullopt;
  return stretch_from(info, segment, last.first + last.count, most);
}

// On a thread of its own; or, where no more can be started, when the result is asked for.
constexpr std::launch in_background = std::launch::async | std::launch::deferred;

constexpr std::chrono::milliseconds writer_wait_step{100};

}  // namespace

Pump::Pump(formats::Reader& reader, formats::Writer& writer, std::span<const Route> routes,
           const BlockSize& size, ThreadPool& pool)
    : reader_(reader),
      writer_(writer),
      block_records_(size.input_records),
      inputs_{{{reader.shape(), size.input_records}, {reader.shape(), size.input_records}}},
      outputs_{{{writer.shape(), size.output_records}, {writer.shape(), size.output_records}}} {
  for (const Route& route : routes) {
    lanes_.emplace_back(*route.stage, Port(inputs_[0], reader.shape(), route.sources, pool),
                        Port(outputs_[0], writer.shape(), route.targets, pool));
  }
}

void Pump::run(const std::function<void(std::uint64_t)>& tell) {
  const RecordingInfo& info = reader_.info();
  std::future<Stretch> reading;
  std::future<void> writing;
  std::size_t input_turn = 0;
  std::size_t output_turn = 0;
  std::uint64_t records_done = 0;

  // A pipe is waited for on this thread, so that a silent one cannot hold up an error.
  const auto start_reading = [&](Stretch wanted) {
    reading = std::async(info.records ? in_background : std::launch::deferred,
                         [this, wanted, &block = inputs_[input_turn]]() mutable {
                           const std::size_t count =
                               reader_.read(wanted.first, wanted.count, block);
                           wanted.ends_segment = wanted.ends_segment || count == 0;
                           wanted.count = count;
                           return wanted;
                         });
  };

  const auto finish_writing = [&] {
    if (!writing.valid()) return;
    while (writing.wait_for(writer_wait_step) == std::future_status::timeout) tell(records_done);
    writing.get();
  };

  const auto start_writing = [&] {
    std::size_t records = SIZE_MAX;
    for (const Lane& lane : lanes_) records = std::min(records, lane.filled_records());
    if (records == 0) return;
    finish_writing();
    const formats::Block& full = outputs_[output_turn];
    output_turn ^= 1U;
    for (Lane& lane : lanes_) lane.move_on(full, records, outputs_[output_turn]);
    writing = std::async(in_background, [this, &full, records] { writer_.write(full, records); });
  };

  start_reading(stretch_from(info, 0, 0, block_records_));
  while (reading.valid()) {
    const Stretch stretch = reading.get();
    const formats::Block& input = inputs_[input_turn];
    input_turn ^= 1U;
    if (const auto next = stretch_after(info, stretch, block_records_)) start_reading(*next);

    for (Lane& lane : lanes_) {
      lane.process(input, stretch.count, outputs_[output_turn]);
      if (stretch.ends_segment) lane.end_segment(outputs_[output_turn]);
    }
    start_writing();
    records_done = stretch.first + stretch.count;
    tell(records_done);
  }
  finish_writing();
}

}  // namespace firth::pipeline
