#include "formats/neuralynx/events.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/events.hpp"
#include "formats/limits.hpp"
#include "formats/neuralynx/header.hpp"
#include "formats/neuralynx/records.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::size_t neuralynx_event_bytes = 184;

std::uint64_t count_neuralynx_events(const os::Path& path) {
  const std::uint64_t size = os::status_of(path).size;
  return (size - std::min<std::uint64_t>(size, neuralynx_header_bytes)) / neuralynx_event_bytes;
}

std::string neuralynx_event_text(std::string_view record, std::string_view encoding) {
  const std::string_view text = padded_text(record.substr(56));
  if (!text.empty()) return decode_field(text, encoding);
  return fmt::format("TTL {}", load_number<std::uint16_t>(&record[16]));
}

}  // namespace

void read_neuralynx_events(const os::Path& folder, std::uint64_t origin, const Timeline& timeline,
                           std::string_view encoding, const os::WhileWaiting& while_waiting,
                           RecordingInfo& info) {
  std::vector<os::Path> paths = neuralynx_files(folder, ".nev");
  std::erase_if(paths, [](const os::Path& path) { return !has_neuralynx_header(path); });
  std::uint64_t count = 0;
  for (const os::Path& path : paths) {
    check_count(path.string(), count += count_neuralynx_events(path), "events");
  }

  for (const os::Path& path : paths) {
    const os::File file = open_regular(path);
    Cursor cursor(file, while_waiting);
    const std::size_t before = info.events.size();
    bool belongs = paths.size() == 1;
    for (cursor.seek(neuralynx_header_bytes); cursor.left() >= neuralynx_event_bytes;) {
      const std::string_view record = cursor.take(neuralynx_event_bytes);
      const double time = neuralynx_seconds(load_number<std::uint64_t>(&record[6]), origin);
      belongs = belongs || (time > timeline.runs().front().start - 1 &&
                            time < timeline.runs().back().end() + 1);
      info.events.push_back(
          {.onset = timeline.onset_at(time), .text = neuralynx_event_text(record, encoding)});
    }
    if (!belongs) {
      info.events.resize(before);
      continue;
    }
    info.files.push_back(path);
    if (cursor.left() > 0)
      info.warnings.push_back(cut_off_warning(cursor, cursor.position(), "record"));
  }
  sort_events(info.events);
}

}  // namespace firth::formats
