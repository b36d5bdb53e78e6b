#include "formats/edf/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/clock_time.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// The header is this long, and as long again for each channel.
constexpr std::size_t edf_part_bytes = 256;

struct EdfPlace {
  std::size_t offset;
  std::size_t width;
};

constexpr EdfPlace version_place{0, 8};
constexpr EdfPlace header_bytes_place{184, 8};
constexpr EdfPlace variant_place{192, 5};
constexpr EdfPlace records_place{236, 8};
constexpr EdfPlace seconds_place{244, 8};
constexpr EdfPlace channels_place{252, 4};

// In the order of EdfFileField.
constexpr std::array<EdfPlace, 6> edf_file_places = {
    {{8, 80}, {88, 80}, {168, 8}, {176, 8}, variant_place, seconds_place}};

// In the order of EdfField. Each field is given for all channels before the next begins.
constexpr std::array<std::size_t, 9> edf_widths = {
    16, 80, 8, 8, 8, 8, 8, EdfHeader::prefilter_width, 8};

EdfPlace place_of(EdfField which, std::size_t channel, std::size_t channels) {
  const auto index = static_cast<std::size_t>(which);
  const std::size_t before =
      std::accumulate(edf_widths.begin(), edf_widths.begin() + index, std::size_t{0});
  return {edf_part_bytes + (before * channels) + (channel * edf_widths[index]), edf_widths[index]};
}

// Some recorders end a field with a NUL, and leave after it what their memory held.
std::string_view text_at(std::string_view header, EdfPlace place) {
  const std::string_view text = trim(header.substr(place.offset, place.width));
  return trim(text.substr(0, text.find('\0')));
}

void put_text(std::string& header, EdfPlace place, std::string_view value) {
  std::string padded(value);
  padded.resize(place.width, ' ');
  header.replace(place.offset, place.width, padded);
}

// Some recorders write the decimal comma of their locale.
std::optional<double> edf_number(std::string_view field) {
  std::string text(field);
  std::replace(text.begin(), text.end(), ',', '.');
  const std::optional<double> number = to_number(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

void require_header_bytes(const os::File& file, std::size_t bytes) {
  if (file.status().size >= bytes) return;
  reject(file.name(), fmt::format("the file is cut off: it has {} bytes, and its header needs {}",
                                  with_commas(file.status().size), with_commas(bytes)));
}

std::size_t read_channel_count(const os::File& file) {
  const std::string start =
      read_text(file, 0, std::min<std::uint64_t>(file.status().size, edf_part_bytes));
  const std::string_view version = text_at(start, version_place);
  // The version should be 0, and Emotiv puts the date of its program there.
  if (!to_number(version) && version != "\377BIOSEMI") {
    reject(file.name(),
           fmt::format("is not an EDF or BDF file: it starts with {}", excerpt(version)));
  }
  require_header_bytes(file, edf_part_bytes);
  const std::optional<std::int64_t> channels = to_integer(text_at(start, channels_place));
  if (!channels) {
    reject(file.name(), fmt::format("the header gives {} as its number of channels",
                                    excerpt(text_at(start, channels_place))));
  }
  check_channel_count(file.name(), *channels);
  return *channels;
}

}  // namespace

std::size_t EdfRecordLayout::records_per_piece() const noexcept {
  constexpr std::size_t piece_bytes = 512U << 10U;
  return std::max<std::size_t>(1, piece_bytes / bytes);
}

EdfHeader::EdfHeader(const os::File& file) : channels_(read_channel_count(file)) {
  const std::size_t bytes = edf_part_bytes * (channels_ + 1);
  require_header_bytes(file, bytes);
  text_ = read_text(file, 0, bytes);

  const std::string_view claimed = text_at(text_, header_bytes_place);
  if (to_integer(claimed) != static_cast<std::int64_t>(bytes)) {
    reject(file.name(), fmt::format("the header gives its own size as {}, but {} channels make it "
                                    "{} bytes",
                                    excerpt(claimed), channels_, bytes));
  }
  constexpr std::int64_t most_frames = 99'999'999;  // What 8 digits hold.
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    const std::string_view given = field(EdfField::frames, channel);
    const std::int64_t frames = to_integer(given).value_or(0);
    if (frames >= 1 && frames <= most_frames) continue;
    reject(file.name(), fmt::format("channel {} has {} as its number of samples per record",
                                    excerpt(field(EdfField::label, channel)), excerpt(given)));
  }
}

EdfHeader::EdfHeader(bool is_bdf, std::size_t channels)
    : text_(edf_part_bytes * (channels + 1), ' '), channels_(channels) {
  put_text(text_, version_place, is_bdf ? "\377BIOSEMI" : "0");
  put_text(text_, header_bytes_place, std::to_string(text_.size()));
  put_text(text_, channels_place, std::to_string(channels));
}

std::size_t EdfHeader::width_of(EdfField which) noexcept {
  return edf_widths[static_cast<std::size_t>(which)];
}

std::optional<ClockTime> EdfHeader::start() const {
  if (is_plus() && field(EdfFileField::recording).starts_with("Startdate X")) return std::nullopt;
  return parse_clock_time(field(EdfFileField::date), DateOrder::day_first,
                          field(EdfFileField::time));
}

std::string_view EdfHeader::field(EdfFileField which) const {
  return text_at(text_, edf_file_places[static_cast<std::size_t>(which)]);
}

void EdfHeader::set_field(EdfFileField which, std::string_view value) {
  put_text(text_, edf_file_places[static_cast<std::size_t>(which)], value);
}

bool EdfHeader::is_plus() const noexcept {
  const std::string_view variant = text_at(text_, variant_place);
  return variant.starts_with("EDF+") || variant.starts_with("BDF+");
}

bool EdfHeader::may_have_gaps() const noexcept {
  return is_plus() && text_at(text_, variant_place).ends_with('D');
}

std::optional<std::int64_t> EdfHeader::records() const {
  return to_integer(text_at(text_, records_place));
}

std::optional<double> EdfHeader::record_seconds() const {
  return edf_number(text_at(text_, seconds_place));
}

std::string_view EdfHeader::field(EdfField which, std::size_t channel) const {
  return text_at(text_, place_of(which, channel, channels_));
}

std::optional<EdfRange> EdfHeader::range(std::size_t channel) const {
  const auto number = [&](EdfField which) {
    return edf_number(field(which, channel)).value_or(std::nan(""));
  };
  const EdfRange range{number(EdfField::physical_min), number(EdfField::physical_max),
                       number(EdfField::digital_min), number(EdfField::digital_max)};
  if (!std::isnormal(range.gain()) || !std::isfinite(range.baseline())) return std::nullopt;
  return range;
}

EdfRecordLayout EdfHeader::layout() const {
  EdfRecordLayout layout{.sample_bytes = is_bdf() ? 3U : 2U};
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    layout.frames.push_back(*to_integer(field(EdfField::frames, channel)));
    layout.offsets.push_back(layout.bytes);
    layout.bytes += layout.frames.back() * layout.sample_bytes;
  }
  return layout;
}

Extent EdfHeader::storage() const noexcept {
  return is_bdf() ? Extent{-8'388'608, 8'388'607} : Extent{-32'768, 32'767};
}

void EdfHeader::set_field(EdfField which, std::size_t channel, std::string_view value) {
  put_text(text_, place_of(which, channel, channels_), value);
}

void EdfHeader::set_range(std::size_t channel, const EdfRangeText& range) {
  set_field(EdfField::physical_min, channel, range.physical_min);
  set_field(EdfField::physical_max, channel, range.physical_max);
  set_field(EdfField::digital_min, channel, std::to_string(range.digital_min));
  set_field(EdfField::digital_max, channel, std::to_string(range.digital_max));
}

void EdfHeader::set_records(std::uint64_t count) {
  // −1, "not known", is the only true thing to say of a count that does not fit.
  const std::string digits = std::to_string(count);
  if (records() == static_cast<std::int64_t>(count)) return;
  put_text(text_, records_place, digits.size() <= records_place.width ? digits : "-1");
}

}  // namespace firth::formats
