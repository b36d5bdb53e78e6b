#include "formats/brainvision/markers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view marker_section = "marker infos";
constexpr std::size_t position_field = 2;
constexpr std::size_t size_field = 3;
constexpr std::size_t date_field = 5;

std::optional<std::int64_t> marker_number(const std::vector<std::string_view>& fields,
                                          std::size_t index) {
  return index < fields.size() ? to_integer(fields[index]) : std::nullopt;
}

// Microseconds since 1970 from YYYYMMDDhhmmssuuuuuu, which is all zeros where it is not known.
std::optional<std::int64_t> marker_time(std::string_view stamp) {
  stamp = trim(stamp);
  if (stamp.size() != 20 || stamp.find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  const auto part = [&](std::size_t first, std::size_t digits) {
    return static_cast<int>(to_integer(stamp.substr(first, digits)).value_or(0));
  };
  const auto date = std::chrono::year(part(0, 4)) / part(4, 2) / part(6, 2);
  if (!date.ok()) return std::nullopt;
  const auto time = std::chrono::sys_days(date) + std::chrono::hours(part(8, 2)) +
                    std::chrono::minutes(part(10, 2)) + std::chrono::seconds(part(12, 2)) +
                    std::chrono::microseconds(part(14, 6));
  return time.time_since_epoch().count();
}

// Each segment is decimated from its own first frame, and the results follow each other.
class SegmentMap {
 public:
  SegmentMap(const RecordingInfo& info, std::size_t factor) : info_(info), factor_(factor) {
    std::uint64_t start = 0;
    for (std::size_t i = 0; i < info.segments.size(); ++i) {
      starts_.push_back(start);
      start += divide_up(length(i), factor);
    }
  }

  [[nodiscard]] std::int64_t output_frame(std::int64_t frame) const {
    const auto after = std::partition_point(
        info_.segments.begin() + 1, info_.segments.end(),
        [&](const Segment& segment) { return std::cmp_less_equal(segment.first_record, frame); });
    const std::size_t segment = after - info_.segments.begin() - 1;
    const auto first = static_cast<std::int64_t>(info_.segments[segment].first_record);
    return static_cast<std::int64_t>(starts_[segment]) +
           nearest_kept_frame(frame - first, factor_, length(segment));
  }

 private:
  [[nodiscard]] std::uint64_t length(std::size_t segment) const {
    return segment_end(info_, segment).value_or(0) - info_.segments[segment].first_record;
  }

  const RecordingInfo& info_;
  std::size_t factor_;
  std::vector<std::uint64_t> starts_;
};

}  // namespace

std::vector<Segment> marked_segments(const VisionIni& markers, std::uint64_t frames, double rate) {
  std::map<std::uint64_t, std::optional<std::int64_t>> times = {{0, std::nullopt}};
  for (const std::size_t line : markers.lines_of(marker_section)) {
    const std::vector<std::string_view> fields = split(markers.value(line), ',');
    if (lower_case(trim(fields.front())) != "new segment") continue;
    const std::optional<std::int64_t> position = marker_number(fields, position_field);
    if (!position) {
      reject(markers.name(), fmt::format("the marker on line {} has no position", line + 1));
    }
    if (std::cmp_greater(*position, frames)) continue;
    times[std::max<std::int64_t>(*position - 1, 0)] =
        fields.size() > date_field ? marker_time(fields[date_field]) : std::nullopt;
  }
  std::vector<Segment> segments;
  const std::optional<std::int64_t> start = times.begin()->second;
  for (const auto& [first, time] : times) {
    segments.push_back({first, start && time ? static_cast<double>(*time - *start) / 1e6
                                             : static_cast<double>(first) / rate});
  }
  return segments;
}

void decimate_markers(VisionIni& markers, const RecordingInfo& info, std::size_t factor) {
  const SegmentMap map(info, factor);
  for (const std::size_t line : markers.lines_of(marker_section)) {
    const std::vector<std::string_view> fields = split(markers.value(line), ',');
    const std::optional<std::int64_t> position = marker_number(fields, position_field);
    if (!position) {
      reject(markers.name(),
             fmt::format("the marker on line {} has no position, so it cannot follow decimation",
                         line + 1));
    }
    const std::int64_t first = map.output_frame(*position - 1);
    std::vector<std::string> moved(fields.begin(), fields.end());
    if (*position > 0) moved[position_field] = std::to_string(first + 1);
    if (const std::int64_t size = marker_number(fields, size_field).value_or(0); size > 1) {
      const std::int64_t end = map.output_frame(*position - 1 + size);
      moved[size_field] = std::to_string(std::max<std::int64_t>(end - first, 1));
    }
    markers.set(line, join(moved, ','));
  }
}

}  // namespace firth::formats
