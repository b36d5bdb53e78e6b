#include "formats/events.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// In lower case, without spaces, signs or numbers.
constexpr auto break_words = std::to_array<std::string_view>(
    {"badboundary", "boundary", "bufferoverflow", "dccorrection", "discontinuity", "edge",
     "edgeboundary", "lostsamples", "newsegment", "pauserecording", "recordinginterrupted",
     "recordingpaused", "recordingrestarted", "recordingresumed", "resumerecording"});

}  // namespace

void sort_events(std::vector<StreamEvent>& events) {
  if (std::ranges::is_sorted(events, {}, &StreamEvent::onset)) return;
  std::ranges::stable_sort(events, {}, &StreamEvent::onset);
}

BreakKind break_kind(std::string_view text) {
  constexpr std::size_t longest = 100;
  // Converters put a marker's type before it, as in "Comment/EDGE boundary".
  for (const std::string_view part : split(text.substr(0, longest), '/')) {
    std::string letters = lower_case(part);
    std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
    if (letters == "badacqskip") return BreakKind::at_both_ends;
    if (std::ranges::find(break_words, letters) != break_words.end()) return BreakKind::at_onset;
  }
  return BreakKind::none;
}

void note_break(BreakKind kind, std::int64_t first, std::int64_t end,
                std::vector<std::int64_t>& breaks) {
  if (kind != BreakKind::none) breaks.push_back(first);
  if (kind == BreakKind::at_both_ends) breaks.push_back(end);
}

std::size_t segment_of(const RecordingInfo& info, std::int64_t record) {
  const auto after = std::partition_point(
      info.segments.begin() + 1, info.segments.end(),
      [&](const Segment& segment) { return std::cmp_less_equal(segment.first_record, record); });
  return after - info.segments.begin() - 1;
}

void split_segments(RecordingInfo& info, std::vector<std::int64_t> breaks, double record_seconds) {
  std::ranges::sort(breaks);
  std::vector<Segment> all;
  auto next = breaks.begin();
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    const Segment& whole = info.segments[i];
    all.push_back(whole);
    for (; next != breaks.end() && std::cmp_less(*next, segment_end(info, i).value_or(0)); ++next) {
      if (std::cmp_less_equal(*next, all.back().first_record)) continue;
      const auto first = static_cast<std::uint64_t>(*next);
      const double elapsed = static_cast<double>(first - whole.first_record) * record_seconds;
      all.push_back({first, whole.onset + elapsed});
    }
  }
  info.segments = std::move(all);
}

DecimatedPositions::DecimatedPositions(const RecordingInfo& info, std::size_t factor)
    : info_(info), factor_(factor) {
  std::uint64_t start = 0;
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    starts_.push_back(start);
    start += divide_up(length(i), factor);
  }
}

std::int64_t DecimatedPositions::of(std::int64_t record) const {
  const std::size_t segment = segment_of(info_, record);
  const auto first = static_cast<std::int64_t>(info_.segments[segment].first_record);
  return static_cast<std::int64_t>(starts_[segment]) +
         nearest_kept_frame(record - first, factor_, length(segment));
}

std::uint64_t DecimatedPositions::length(std::size_t segment) const {
  return segment_end(info_, segment).value_or(0) - info_.segments[segment].first_record;
}

}  // namespace firth::formats
