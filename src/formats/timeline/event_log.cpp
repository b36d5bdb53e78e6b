#include "formats/timeline/event_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/encoding.hpp"
#include "base/sample_dispatch.hpp"
#include "formats/channels.hpp"
#include "formats/csv/cells.hpp"

namespace firth::formats {
namespace {

// Calls `visit(time, stored)` for each frame of a channel, or `in_gap()` for one in a `filled` gap.
template <class Visit, class InGap>
void for_each_frame(const RecordingInfo& info, std::span<const RecordRange> filled,
                    const RecordsInBlock& records, std::size_t index, const Visit& visit,
                    const InGap& in_gap) {
  const Channel& channel = info.channels[index];
  const Segment& segment = info.segments[records.segment];
  const std::uint64_t first = (records.first - segment.first_record) * channel.frames_per_record;
  const View column = records.block.column(index);
  auto gap = std::ranges::upper_bound(filled, records.first, {}, &RecordRange::end);
  with_sample_type(column.type, [&]<class T>(T /*type*/) {
    for (std::size_t frame = 0; frame < records.count * channel.frames_per_record; ++frame) {
      if (gap != filled.end()) {
        const std::uint64_t record = records.first + (frame / channel.frames_per_record);
        if (record >= gap->end) {
          ++gap;
        } else if (record >= gap->first) {
          in_gap();
          continue;
        }
      }
      visit(segment.onset + (static_cast<double>(first + frame) / *channel.rate),
            static_cast<double>(*static_cast<const T*>(column.at(0, frame))));
    }
  });
}

// A 16-bit word has no sign, and the upper byte of BioSemi's Status is the amplifier's state.
double code_of(const RecordingInfo& info, const Channel& channel, double stored) {
  const bool is_word = info.type == SampleType::int16 && channel.gain == 1 && channel.baseline == 0;
  if (is_word || (info.format.starts_with("BDF") && is_status_label(channel.name))) {
    return static_cast<std::uint16_t>(std::llround(stored - channel.baseline));
  }
  return std::isnan(stored) ? 0 : channel.gain * (stored - channel.baseline);
}

bool is_logged(const LoggedTimes& times, double time) {
  constexpr double rounding = 1e-9;
  return time >= times.start - rounding && time < times.stop - rounding;
}

void append_row(std::string& rows, const StreamEvent& event, std::string_view value) {
  const std::string text = decode_line(event.text);
  fmt::format_to(std::back_inserter(rows), "{:.6f}\t{:.6f}\t{}\t{}\n", event.onset, event.duration,
                 text.empty() ? "n/a" : text_cell(text, '\t'), value);
}

}  // namespace

EventTable::EventTable(const Reader& input, std::vector<std::size_t> triggers,
                       std::vector<StreamEvent> events, EventClock clock, os::File& file)
    : info_(input.info()),
      filled_(input.filled_gaps()),
      triggers_(std::move(triggers)),
      codes_(triggers_.size()),
      events_(std::move(events)),
      clock_(std::move(clock)),
      file_(file) {
  file_.write(bytes_of("onset\tduration\ttrial_type\tvalue\n"));
}

void EventTable::add(const RecordsInBlock& records) {
  struct Change {
    double time;
    std::size_t channel;
    double code;
  };
  std::vector<Change> changes;
  for (std::size_t i = 0; i < triggers_.size(); ++i) {
    const auto note_change = [&](double time, double stored) {
      const double code = code_of(info_, info_.channels[triggers_[i]], stored);
      if (std::exchange(codes_[i], code) != code && is_logged(clock_.times, time)) {
        changes.push_back({time - clock_.times.origin, triggers_[i], code});
      }
    };
    for_each_frame(info_, filled_, records, triggers_[i], note_change, [] {});
  }
  std::ranges::stable_sort(changes, {}, &Change::time);
  std::string rows;
  const double segment_onset = info_.segments[records.segment].onset - clock_.times.origin;
  for (const Change& change : changes) {
    add_events_until(change.time, rows);
    append_row(rows,
               {clock_.output.onset_of(change.time, segment_onset), 0,
                info_.channels[change.channel].name},
               fmt::format("{:.10g}", change.code));
  }
  file_.write(bytes_of(rows));
}

void EventTable::finish() {
  std::string rows;
  add_events_until(std::numeric_limits<double>::infinity(), rows);
  file_.write(bytes_of(rows));
}

void EventTable::add_events_until(double time, std::string& rows) {
  for (; next_event_ < events_.size() && events_[next_event_].onset <= time; ++next_event_) {
    const StreamEvent& event = events_[next_event_];
    append_row(rows,
               {clock_.output.onset_of(event.onset), clock_.output.duration_of(event), event.text},
               "n/a");
  }
}

void SyncEdges::add(const RecordsInBlock& records) {
  const Channel& channel = info_.channels[line_.channel];
  std::string lines;
  if (std::exchange(segment_, records.segment) != records.segment) was_high_ = true;
  const auto note_edge = [&](double time, double stored) {
    const bool is_high = line_.bit ? ((static_cast<std::int32_t>(stored) >> *line_.bit) & 1) != 0
                                   : channel.gain * (stored - channel.baseline) >= line_.threshold;
    if (std::exchange(was_high_, is_high) || !is_high || !is_logged(times_, time)) return;
    fmt::format_to(std::back_inserter(lines), "{:.6f}\n", time - times_.origin);
    ++edges_;
  };
  for_each_frame(info_, filled_, records, line_.channel, note_edge, [this] { was_high_ = true; });
  file_.write(bytes_of(lines));
}

void SyncEdges::finish(std::vector<std::string>& warnings) const {
  if (edges_ > 0) return;
  warnings.push_back(
      fmt::format("the sync wave on {} never rises", info_.channels[line_.channel].name));
}

}  // namespace firth::formats
