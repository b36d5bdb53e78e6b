// Reads EDF, EDF+, BDF and BDF+.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/edf/header.hpp"
#include "formats/edf/samples.hpp"
#include "formats/edf/writer.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

class EdfReader final : public Reader {
 public:
  explicit EdfReader(const os::Path& path)
      : file_(open_regular(path)),
        header_(file_),
        layout_(header_.layout()),
        shape_{Layout::planar} {
    info_.format =
        fmt::format("{}{}", header_.is_bdf() ? "BDF" : "EDF", header_.is_plus() ? "+" : "");
    info_.files = {path};
    info_.type = header_.is_bdf() ? SampleType::int32 : SampleType::int16;
    info_.records = count_records();
    for (std::size_t index = 0; index < header_.channels(); ++index) {
      info_.channels.push_back(describe_channel(index));
      shape_.columns.push_back({info_.type, layout_.frames[index]});
    }
    set_types_from_labels(info_.channels, ChannelType::eeg);
    if (header_.may_have_gaps()) find_segments();
  }

  [[nodiscard]] const RecordingInfo& info() const noexcept override { return info_; }
  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    piece_.reserve(layout_.records_per_piece() * layout_.bytes);
    for (std::size_t done = 0; done < count;) {
      const std::size_t records = std::min(count - done, layout_.records_per_piece());
      file_.read_at(offset_of(first + done), {piece_.as<std::byte>(), records * layout_.bytes});
      for (std::size_t channel = 0; channel < header_.channels(); ++channel) {
        const std::size_t frames = layout_.frames[channel];
        gather(channel, block.column(channel).slice_frames(done * frames, records * frames));
      }
      done += records;
    }
    return count;
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    return make_edf_writer({file_, header_, info_}, request, files);
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t record) const {
    return header_.text().size() + (record * layout_.bytes);
  }

  void warn(std::string_view text) {
    info_.warnings.push_back(fmt::format("{}: {}", file_.name(), text));
  }

  // The file's size decides, since a recorder that crashes leaves the header's count behind.
  std::uint64_t count_records() {
    const std::uint64_t bytes = file_.status().size - offset_of(0);
    const std::uint64_t records = bytes / layout_.bytes;
    if (records == 0) {
      reject(file_.name(), fmt::format("the file is cut off: {} bytes follow the header, and one "
                                       "record needs {}",
                                       with_commas(bytes), with_commas(layout_.bytes)));
    }
    const std::int64_t claimed = header_.records().value_or(-1);
    if (std::cmp_not_equal(claimed, records)) {
      warn(
          fmt::format("the header gives {} as the number of records; the {} whole ones in the "
                      "file are used",
                      claimed, with_commas(records)));
    }
    if (bytes % layout_.bytes != 0) {
      warn(fmt::format("the file is cut off in a record, whose {} bytes of {} are dropped",
                       with_commas(bytes % layout_.bytes), with_commas(layout_.bytes)));
    }
    return records;
  }

  Channel describe_channel(std::size_t index) {
    Channel channel{.name = printable(header_.field(EdfField::label, index)),
                    .unit = printable(header_.field(EdfField::unit, index)),
                    .frames_per_record = layout_.frames[index]};
    const std::string label = lower_case(channel.name);
    if (label == "edf annotations" || label == "bdf annotations") {
      channel.kind = ChannelKind::annotation;
      return channel;
    }

    channel.rate =
        static_cast<double>(layout_.frames[index]) / header_.record_seconds().value_or(0);
    if (!(*channel.rate > 0 && std::isfinite(*channel.rate))) {
      reject(file_.name(), "the header gives its records no duration, so the rate is unknown");
    }
    channel.kind = kind_from_label(channel.name);
    if (const std::optional<EdfRange> range = header_.range(index)) {
      channel.gain = range->gain();
      channel.baseline = range->baseline();
    } else if (channel.kind == ChannelKind::signal) {
      channel.kind = ChannelKind::unused;
      warn(
          fmt::format("channel '{}' has no scale (its minimum equals its maximum, or is not a "
                      "number), so it is not filtered",
                      channel.name));
    }
    return channel;
  }

  // The first annotation channel of each record starts with its onset, as in "+10.5\x14\x14".
  [[nodiscard]] double onset_of(std::uint64_t record, std::size_t channel) const {
    constexpr std::size_t longest = 64;
    const std::string text =
        read_text(file_, offset_of(record) + layout_.offsets[channel],
                  std::min(longest, layout_.frames[channel] * layout_.sample_bytes));
    const std::optional<double> onset = to_number(text.substr(0, text.find_first_of("\x14\x15")));
    if (!onset || !std::isfinite(*onset)) {
      reject(file_.name(), fmt::format("record {} has no onset, so the gaps of this discontinuous "
                                       "recording are unknown",
                                       record));
    }
    return *onset;
  }

  void find_segments() {
    std::optional<std::size_t> clock;
    double fastest = 0;
    for (std::size_t index = 0; index < info_.channels.size(); ++index) {
      if (!clock && info_.channels[index].kind == ChannelKind::annotation) clock = index;
      fastest = std::max(fastest, info_.channels[index].rate.value_or(0));
    }
    if (fastest == 0) return;
    if (!clock) reject(file_.name(), "it may have gaps, but no annotation channel to say where");

    // Onsets are rounded text, so less than half a sample is no gap.
    const double seconds = *header_.record_seconds();
    double previous = onset_of(0, *clock);
    info_.segments = {{0, previous}};
    for (std::uint64_t record = 1; record < *info_.records; ++record) {
      const double onset = onset_of(record, *clock);
      if (std::abs(onset - previous - seconds) * fastest > 0.5) {
        info_.segments.push_back({record, onset});
      }
      previous = onset;
    }
  }

  // Collects a row from the records of the piece.
  void gather(std::size_t channel, View row) const {
    const std::size_t frames = layout_.frames[channel];
    std::size_t offset = layout_.offsets[channel];
    for (std::size_t first = 0; first < row.frames; first += frames, offset += layout_.bytes) {
      const std::byte* const from = piece_.as<std::byte>() + offset;
      if (header_.is_bdf()) {
        unpack_24(from, frames, static_cast<std::int32_t*>(row.data) + first);
      } else {
        std::memcpy(static_cast<std::int16_t*>(row.data) + first, from, frames * 2);
      }
    }
  }

  os::File file_;
  EdfHeader header_;
  EdfRecordLayout layout_;
  RecordingInfo info_;
  BlockShape shape_;
  AlignedBuffer piece_;
};

}  // namespace

std::unique_ptr<Reader> open_edf(const InputRequest& request) {
  return std::make_unique<EdfReader>(request.path);
}

}  // namespace firth::formats
