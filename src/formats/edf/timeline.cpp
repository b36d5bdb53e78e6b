#include "formats/edf/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/events.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// An annotation list is "+onset[\x15duration]\x14text\x14text\x14", and ends with a NUL.
constexpr char duration_mark = '\x15';
constexpr char text_mark = '\x14';

constexpr std::size_t most_annotation_channels = 64;
constexpr std::size_t most_annotation_bytes = 64U << 20U;  // Of all the text, and of one row.

std::optional<double> finite_number(std::string_view text) {
  const std::optional<double> number = to_number(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<double> list_onset(std::string_view list) {
  return finite_number(list.substr(0, list.find_first_of("\x14\x15")));
}

class TimelineReader {
 public:
  TimelineReader(const EdfSource& source, const InputRequest& request)
      : source_(source),
        request_(request),
        seconds_(source.header.record_seconds().value_or(0)),
        frames_(static_cast<double>(most_frames_per_record(source.info))) {}

  EdfTimeline read() && {
    const std::vector<Channel>& channels = source_.info.channels;
    std::vector<std::size_t> annotations;
    for (std::size_t index = 0; index < channels.size(); ++index) {
      if (channels[index].kind == ChannelKind::annotation) annotations.push_back(index);
    }
    check_count(name(), annotations.size(), "annotation channels", most_annotation_channels);
    if (annotations.empty() && source_.header.may_have_gaps()) {
      reject(name(), "it may have gaps, but no annotation channel to say where");
    }
    for (const std::size_t channel : annotations) {
      for_each_row(channel, [&](std::uint64_t record, std::string_view row) {
        if (channel == annotations.front()) add_onset(record, list_onset(row));
        add_annotations(row);
      });
    }
    settle_onsets();
    sort_events(timeline_.events);
    if (frames_ > 0) add_marked_breaks();

    // Only a Status that has BioSemi's own range is sure to use its bits as BioSemi does.
    for (std::size_t index = 0; index < channels.size() && source_.header.is_bdf(); ++index) {
      const std::optional<EdfRange> range = source_.header.range(index);
      if (!is_status_label(channels[index].name) || (range && range->gain() != 1)) continue;
      add_pauses(index);
      break;
    }
    return std::move(timeline_);
  }

 private:
  [[nodiscard]] const std::string& name() const { return source_.file.name(); }

  // Calls `visit(record, bytes)` for a channel's part of each record.
  template <class Visit>
  void for_each_row(std::size_t channel, const Visit& visit) const {
    constexpr std::size_t page_bytes = 4096;
    constexpr std::size_t reads_per_call = 1024;
    const EdfRecordLayout& layout = source_.layout;
    const std::size_t bytes = layout.frames[channel] * layout.sample_bytes;
    check_count(name(), bytes, "bytes of annotations or status in a record", most_annotation_bytes);
    const std::size_t step = layout.bytes <= page_bytes ? layout.records_per_piece() : 1;
    const std::uint64_t records = source_.info.records.value_or(0);
    std::string piece;
    for (std::uint64_t first = 0, reads = 1; first < records; first += step, ++reads) {
      if (reads % reads_per_call == 0 && request_.while_waiting) request_.while_waiting();
      const std::size_t count = std::min<std::uint64_t>(step, records - first);
      piece.resize(((count - 1) * layout.bytes) + bytes);
      source_.file.read_at(source_.offset_of(first, channel),
                           std::as_writable_bytes(std::span(piece)));
      for (std::size_t i = 0; i < count; ++i) {
        visit(first + i, std::string_view(piece).substr(i * layout.bytes, bytes));
      }
    }
  }

  // A file marked continuous gets gaps only if every record has an onset and none jumps back.
  // Onsets that are merely rounded or left at 0 do jump back.
  void add_onset(std::uint64_t record, std::optional<double> onset) {
    const bool discontinuous = source_.header.may_have_gaps();
    if (!onset && discontinuous && frames_ > 0) {
      reject(name(), fmt::format("record {} has no onset, so the gaps of this discontinuous "
                                 "recording are unknown",
                                 record));
    }
    if (record == 0) timeline_.segments.front().onset = onset.value_or(0);
    // Onsets are rounded text, so less than half a sample is no gap.
    const double jump = (onset.value_or(0) - previous_onset_ - seconds_) * frames_ / seconds_;
    previous_onset_ = onset.value_or(0);
    if (!discontinuous && (!onset || (record > 0 && jump < -0.5))) onsets_are_sound_ = false;
    if (record == 0 || !onsets_are_sound_ || !(std::abs(jump) > 0.5)) return;
    timeline_.segments.push_back({record, previous_onset_});
    check_count(name(), timeline_.segments.size(), "segments");
  }

  // Time in a continuous file counts from its first sample, as its readers have it.
  void settle_onsets() {
    if (!onsets_are_sound_) timeline_.segments.resize(1);
    if (source_.header.may_have_gaps()) return;
    const double start = timeline_.origin = timeline_.segments.front().onset;
    for (Segment& segment : timeline_.segments) segment.onset -= start;
    for (StreamEvent& event : timeline_.events) event.onset -= start;
  }

  void add_annotations(std::string_view row) {
    for (std::size_t at = 0; (at = row.find_first_not_of('\0')) != std::string_view::npos;) {
      const std::string_view list = row.substr(at, row.find('\0', at) - at);
      row.remove_prefix(at + list.size());
      const std::string_view times = list.substr(0, list.find(text_mark));
      const std::optional<double> onset = list_onset(times);
      if (!onset) continue;
      const std::size_t mark = times.find(duration_mark);
      const double duration =
          mark == std::string_view::npos ? 0 : finite_number(times.substr(mark + 1)).value_or(0);
      add_texts(list.substr(times.size()), *onset, duration);
    }
  }

  void add_texts(std::string_view texts, double onset, double duration) {
    for (std::size_t at = 0; (at = texts.find_first_not_of(text_mark)) != std::string_view::npos;) {
      const std::string_view text = texts.substr(at, texts.find(text_mark, at) - at);
      texts.remove_prefix(at + text.size());
      text_bytes_ += text.size();
      check_count(name(), text_bytes_, "bytes of annotations", most_annotation_bytes);
      check_count(name(), timeline_.events.size() + 1, "annotations");
      timeline_.events.push_back({onset, duration, std::string(text)});
    }
  }

  // The frame at a time; a time in a gap gives the frame after the gap.
  [[nodiscard]] std::int64_t frame_at(double time) const {
    const std::vector<Segment>& segments = timeline_.segments;
    const auto after =
        std::partition_point(segments.begin() + 1, segments.end(),
                             [&](const Segment& each) { return each.onset <= time; });
    const Segment& segment = *(after - 1);
    const std::uint64_t end =
        after == segments.end() ? source_.info.records.value_or(0) : after->first_record;
    const double records =
        static_cast<double>(segment.first_record) + ((time - segment.onset) / seconds_);
    return records > 0 ? first_frame_after(std::min(records, static_cast<double>(end)) * frames_)
                       : 0;
  }

  void add_marked_breaks() {
    for (const StreamEvent& event : timeline_.events) {
      const BreakKind kind = break_kind(event.text);
      if (kind == BreakKind::none) continue;
      note_break(kind, frame_at(event.onset), frame_at(event.onset + event.duration),
                 timeline_.breaks);
    }
  }

  // BioSemi raises bit 16 of the status word when a new epoch starts. If all of the top byte
  // changes with it, the word is a plain number that has changed its sign.
  void add_pauses(std::size_t channel) {
    const auto frames = static_cast<double>(source_.layout.frames[channel]);
    char previous = 1;
    for_each_row(channel, [&](std::uint64_t record, std::string_view row) {
      for (std::size_t at = 2; at < row.size(); at += 3) {
        const char top = row[at];
        if (top == previous) continue;
        const char before = std::exchange(previous, top);
        if ((top & ~before & 1) == 0 || top == static_cast<char>(~before)) continue;
        const double position =
            static_cast<double>(record) + (static_cast<double>(at - 2) / 3 / frames);
        timeline_.breaks.push_back(first_frame_after(position * frames_));
        check_count(name(), timeline_.breaks.size(), "segments");
      }
    });
  }

  const EdfSource& source_;
  const InputRequest& request_;
  double seconds_;  // Of a record.
  double frames_;   // In a record, at the highest rate.
  EdfTimeline timeline_;
  double previous_onset_ = 0;
  bool onsets_are_sound_ = true;
  std::size_t text_bytes_ = 0;
};

}  // namespace

EdfTimeline read_edf_timeline(const EdfSource& source, const InputRequest& request) {
  EdfTimeline timeline = TimelineReader(source, request).read();
  for (StreamEvent& event : timeline.events) {
    event.text = decode_field(event.text, request.raw.encoding);
  }
  return timeline;
}

std::int64_t first_frame_after(double position) {
  constexpr double rounds_down = 0.43;
  return static_cast<std::int64_t>(std::ceil(position - rounds_down));
}

}  // namespace firth::formats
