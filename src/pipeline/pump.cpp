#include "pipeline/pump.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <list>
#include <optional>

#include "formats/channels.hpp"
#include "pipeline/block_size.hpp"

namespace firth::pipeline {
namespace {

using formats::Block;

// The records of one input block. A block never crosses a gap.
struct Stretch {
  std::size_t span = 0;
  std::uint64_t first = 0;
  std::size_t count = 0;
  bool ends_segment = false;
};

Stretch stretch_from(std::span<const Span> spans, std::size_t span, std::uint64_t first,
                     std::size_t most) {
  const std::uint64_t left = spans[span].end - first;
  return {span, first, static_cast<std::size_t>(std::min<std::uint64_t>(left, most)), left <= most};
}

std::optional<Stretch> stretch_after(std::span<const Span> spans, const Stretch& last,
                                     std::size_t most) {
  if (!last.ends_segment) return stretch_from(spans, last.span, last.first + last.count, most);
  if (last.span + 1 == spans.size()) return std::nullopt;
  return stretch_from(spans, last.span + 1, spans[last.span + 1].first, most);
}

void start_piece(const RecordingInfo& info, const Span& span, std::size_t piece,
                 std::span<const Destination> destinations) {
  for (const Destination& destination : destinations) {
    for (Route& route : destination.routes) {
      if (!route.crop()) return;
      route.start_piece(route.crop()->pieces[piece],
                        span.first - info.segments[span.segment].first_record);
    }
  }
}

// On a thread of its own; or, where no more can be started, when the result is asked for.
constexpr std::launch in_background = std::launch::async | std::launch::deferred;

constexpr std::chrono::milliseconds writer_wait_step{100};

// The two blocks of a destination. They grow to whatever its chains give at once.
class OutputBlocks {
 public:
  OutputBlocks(Destination destination, std::function<void()> while_waiting)
      : destination_(std::move(destination)), while_waiting_(std::move(while_waiting)) {}

  [[nodiscard]] bool has_failed() const noexcept { return has_failed_; }

  void process(const Block& input, const Stretch& stretch) {
    unless_failed([&] {
      make_room_for(stretch);
      for (Route& route : destination_.routes) {
        route.process(input, stretch.count, blocks_[turn_]);
        if (stretch.ends_segment) route.end_segment(blocks_[turn_], padding(route, stretch));
      }
      start_writing();
    });
  }

  void finish() {
    unless_failed([&] { finish_writing(); });
  }

 private:
  template <class Function>
  void unless_failed(const Function& function) {
    if (has_failed_) return;
    try {
      function();
    } catch (...) {
      if (!destination_.on_failure) throw;
      has_failed_ = true;
      destination_.on_failure();
    }
  }

  void finish_writing() {
    if (!writing_.valid()) return;
    while (writing_.wait_for(writer_wait_step) == std::future_status::timeout) while_waiting_();
    writing_.get();
  }

  [[nodiscard]] std::size_t padding(const Route& route, const Stretch& stretch) const {
    if (!stretch.ends_segment) return 0;
    return destination_.writer->padding(stretch.span, route.targets().front());
  }

  void make_room_for(const Stretch& stretch) {
    std::size_t records = 1;
    for (const Route& route : destination_.routes) {
      records = std::max(records, route.output_records_for(stretch.count, padding(route, stretch)));
    }
    if (records <= capacity_) return;
    finish_writing();
    // The next block also gives what this one holds back, which is seldom more than this share.
    capacity_ = records + (records / 8) + 1;
    std::vector<Block> larger;
    larger.emplace_back(destination_.writer->shape(), capacity_);
    for (Route& route : destination_.routes) {
      route.change_output(blocks_.empty() ? nullptr : &blocks_[turn_], larger.front());
    }
    blocks_ = std::move(larger);
    blocks_.emplace_back(destination_.writer->shape(), capacity_);
    turn_ = 0;
  }

  void start_writing() {
    std::size_t records = SIZE_MAX;
    for (const Route& route : destination_.routes) {
      records = std::min(records, route.filled_records());
    }
    if (records == 0) return;
    finish_writing();
    const Block& full = blocks_[turn_];
    turn_ ^= 1U;
    for (Route& route : destination_.routes) route.move_on(full, records, blocks_[turn_]);
    writing_ = std::async(in_background,
                          [this, &full, records] { destination_.writer->write(full, records); });
  }

  Destination destination_;
  std::function<void()> while_waiting_;
  std::vector<Block> blocks_;
  std::size_t capacity_ = 0;  // In records.
  std::size_t turn_ = 0;
  bool has_failed_ = false;
  std::future<void> writing_;
};

}  // namespace

std::vector<Span> spans_to_read(const RecordingInfo& info,
                                std::span<const Destination> destinations) {
  std::vector<Span> spans;
  const std::optional<formats::Crop>& crop = destinations.front().routes.front().crop();
  if (!crop) {
    for (std::size_t i = 0; i < info.segments.size(); ++i) {
      spans.push_back(
          {i, info.segments[i].first_record, formats::segment_end(info, i).value_or(UINT64_MAX)});
    }
    return spans;
  }
  for (std::size_t i = 0; i < crop->pieces.size(); ++i) {
    const formats::Crop::Piece& piece = crop->pieces[i];
    FrameRange all{piece.first / crop->ticks_per_record,
                   divide_up(piece.end, crop->ticks_per_record)};
    for (const Destination& destination : destinations) {
      for (const Route& route : destination.routes) {
        const FrameRange own = route.records_for(route.crop()->pieces[i]);
        all = {std::min(all.first, own.first), std::max(all.end, own.end)};
      }
    }
    const std::uint64_t start = info.segments[piece.segment].first_record;
    spans.push_back({piece.segment, start + all.first, start + all.end});
  }
  return spans;
}

void pump(formats::Reader& reader, std::span<const Span> spans,
          std::span<const Destination> destinations,
          const std::function<void(const formats::RecordsInBlock&)>& look,
          const std::function<void(std::uint64_t)>& report) {
  const RecordingInfo& info = reader.info();
  const std::size_t block_records = choose_block_records(reader, destinations);
  const std::array<Block, 2> inputs{
      {{reader.shape(), block_records}, {reader.shape(), block_records}}};
  std::size_t turn = 0;
  std::uint64_t records_done = 0;
  std::list<OutputBlocks> outputs;
  for (const Destination& each : destinations) {
    for (Route& route : each.routes) route.start(inputs[0]);
    outputs.emplace_back(each, [&] { report(records_done); });
  }

  // A pipe is waited for on this thread, so that a silent one cannot hold up an error.
  const auto start_reading = [&](Stretch wanted) {
    return std::async(info.records ? in_background : std::launch::deferred,
                      [&reader, wanted, &block = inputs[turn]]() mutable {
                        wanted.count = reader.read(wanted.first, wanted.count, block);
                        wanted.ends_segment = wanted.ends_segment || wanted.count == 0;
                        return wanted;
                      });
  };

  std::future<Stretch> reading =
      start_reading(stretch_from(spans, 0, spans.front().first, block_records));
  while (reading.valid()) {
    const Stretch stretch = reading.get();
    const Block& input = inputs[turn];
    turn ^= 1U;
    if (const auto next = stretch_after(spans, stretch, block_records))
      reading = start_reading(*next);
    const Span& span = spans[stretch.span];
    if (stretch.first == span.first) start_piece(info, span, stretch.span, destinations);
    look({input, span.segment, stretch.first, stretch.count});
    for (OutputBlocks& output : outputs) output.process(input, stretch);
    if (std::ranges::all_of(outputs, &OutputBlocks::has_failed)) return;
    records_done += stretch.count;
    report(records_done);
  }
  for (OutputBlocks& output : outputs) output.finish();
}

}  // namespace firth::pipeline
