#include "formats/biopac/trailer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/limits.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// Before version 4 a marker has no type, and only its usual text shows where recording was resumed.
AcqMarker read_old_acq_marker(Cursor& file, const AcqHeader& header) {
  constexpr std::string_view segment = "Segment ";
  const bool has_selection = header.revision >= acq_revision::v3_5;
  AcqMarker marker{.frame = file.read<std::uint32_t>()};
  file.skip(has_selection ? 6 : 4);
  const std::size_t length = file.read<std::uint16_t>() + (has_selection ? 1 : 0);
  const std::string_view text = padded_text(file.take(length));
  marker.is_break = text.starts_with(segment) && to_integer(text.substr(segment.size()));
  marker.text = text;
  return marker;
}

// Version 4.2 and version 4.4 each add 8 bytes to a marker, and to the header of all markers.
std::size_t added_acq_marker_bytes(const AcqHeader& header) {
  return (header.revision >= acq_revision::v4_2_late ? 8 : 0) +
         (header.revision >= acq_revision::v4_4 ? 8 : 0);
}

AcqMarker read_acq_marker(Cursor& file, const AcqHeader& header) {
  AcqMarker marker{.frame = file.read<std::uint32_t>()};
  file.skip(6);
  const std::string type(file.take(4));
  const std::string_view added = file.take(added_acq_marker_bytes(header));
  if (header.revision >= acq_revision::v4_4) {
    marker.milliseconds = load_number<std::uint64_t>(added.data(), header.byte_order);
  }
  const std::string_view text = padded_text(file.take(file.read<std::uint16_t>()));
  marker.text = text.empty() ? padded_text(type) : text;
  marker.is_break = type == "apnd" || type == "cmlb" || type == "cmle";
  return marker;
}

// Before version 4, the markers' colours may lie between them and the journal.
void skip_old_acq_journal(Cursor& file, std::size_t markers) {
  constexpr std::string_view journal_mark = "\x44\x33\x22\x11";
  if (file.take(4) != journal_mark) {
    file.skip(80 + (28 * markers));
    if (file.take(4) != journal_mark)
      file.refuse_damaged(file.position() - 4, "its journal is missing");
  }
  file.skip(2);
  file.skip(file.read<std::uint32_t>());
}

void skip_acq_journal_and_titles(Cursor& file, const AcqHeader& header, std::size_t markers) {
  if (header.revision < acq_revision::v4_0) {
    skip_old_acq_journal(file, markers);
    file.skip(34);
    file.skip(file.read<std::uint32_t>());
    return;
  }
  file.skip(file.read<std::uint32_t>() - 4U);
  file.skip(24);
  std::uint64_t text_bytes = file.read<std::uint32_t>();
  text_bytes += file.read<std::uint32_t>();
  file.skip(text_bytes + (header.revision >= acq_revision::v4_2 ? 26 : 20));
}

}  // namespace

std::vector<AcqMarker> read_acq_markers(Cursor& file, const AcqHeader& header) {
  constexpr std::size_t most_text_bytes = 32U << 20U;
  const bool modern = header.revision >= acq_revision::v4_0;
  file.set_part("its markers");
  file.skip(4);
  std::uint32_t count = file.read<std::uint32_t>();
  if (modern) {
    count = std::max(count, 1U) - 1;
    file.skip(17 + added_acq_marker_bytes(header));
  }
  check_count(file.name(), count, "markers");
  std::vector<AcqMarker> markers;
  std::size_t text_bytes = 0;
  while (markers.size() < count) {
    markers.push_back(modern ? read_acq_marker(file, header) : read_old_acq_marker(file, header));
    check_count(file.name(), text_bytes += markers.back().text.size(), "bytes of markers",
                most_text_bytes);
  }
  return markers;
}

std::vector<CompressedRange> find_acq_streams(Cursor& file, const AcqHeader& header,
                                              std::size_t markers) {
  file.set_part("its compressed samples");
  skip_acq_journal_and_titles(file, header, markers);
  std::vector<CompressedRange> ranges;
  for (const AcqChannel& channel : header.channels) {
    const std::uint64_t start = file.position();
    file.skip(44);
    std::uint64_t text_bytes = file.read<std::uint32_t>();
    text_bytes += file.read<std::uint32_t>();
    file.skip(4);
    CompressedRange range{.bytes = file.read<std::uint32_t>(),
                          .inflated_bytes = channel.samples * channel.sample_bytes()};
    file.skip(text_bytes);
    range.offset = file.position();
    file.skip(range.bytes);
    if (!range.is_possible()) {
      file.refuse_damaged(start, fmt::format("{} compressed bytes cannot hold {} samples",
                                             range.bytes, channel.samples));
    }
    ranges.push_back(range);
  }
  return ranges;
}

}  // namespace firth::formats
