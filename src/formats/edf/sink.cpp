// Any recording as EDF+ or BDF+: a new header and timeline for the usual writer.
#include "formats/sink.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/edf/new_header.hpp"
#include "formats/edf/output_header.hpp"
#include "formats/edf/writer.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/scale.hpp"

namespace firth::formats {
namespace {

void check_edf_sink(const RecordingInfo& info, const OutputRequest& request, bool is_bdf) {
  constexpr std::size_t most_signals = 9998;  // With the annotations, four digits.
  const auto refuse = [&](std::string_view cause) {
    throw InvalidArgument(
        fmt::format("{}: {} {}", request.path.string(), is_bdf ? "BDF" : "EDF", cause));
  };
  if (!info.records) {
    refuse("may need a second pass for its scales, which a pipe does not allow; write .vhdr");
  }
  if (request.channels.size() > most_signals) refuse("holds 9,998 channels at most; write .vhdr");
  if (output_frames(info, request) == 0) refuse("needs a frame at least, and the result has none");
  if (request.type && *request.type != (is_bdf ? SampleType::int32 : SampleType::int16)) {
    refuse(fmt::format("cannot hold {}; leave out {}, or write .vhdr or .npy",
                       name_of(*request.type), option_name("out-dtype")));
  }
}

// A range must not be empty, and MNE would take nanovolts for volts. FIF has SI units, in which the
// 8 characters of a range are too few.
void suit_scale_to_edf(const RecordingInfo& info, Channel& channel) {
  if (channel.gain == 0) channel.gain = 1;
  if (info.format == "FIF" &&
      (channel.unit == "V" || channel.unit == "T" || channel.unit == "T/m")) {
    channel.gain *= channel.unit == "V" ? 1e6 : 1e15;
    channel.unit.insert(0, 1, channel.unit == "V" ? 'u' : 'f');
  }
  if (plain_unit(channel.unit) != "nv") return;
  channel.unit = "uV";
  channel.gain /= 1000;
}

// Programs take the stored values of a BDF's Status for its codes, so it must have no baseline.
void suit_status_to_bdf(const RecordingInfo& info, Channel& channel) {
  if (info.format.starts_with("BDF") || !is_status_label(channel.name)) return;
  if (channel.gain == 1) channel.baseline -= signed_baseline(info, channel);
}

// Gives each channel the range that states its scale, and says which can then be copied.
void state_ranges(EdfOutput& output, const RecordingInfo& info, const EdfFileReader* original,
                  const OutputRequest& request) {
  EdfHeader& header = output.header;
  const Extent expected = size_of(info.type) == 2 ? signed_range(16) : header.storage();
  for (std::size_t i = 0; i < request.channels.size(); ++i) {
    const OutputChannel& channel = request.channels[i];
    const Channel& about = channel.description;
    const EdfHeader* const old =
        original != nullptr && keeps_scale(info, channel) ? &original->source().header : nullptr;
    const std::size_t place = old == nullptr ? 0 : original->place_of(channel.source.value_or(0));
    const bool narrows = old != nullptr && old->is_bdf() && !header.is_bdf();
    const bool is_status = narrows && !channel.filtered && is_status_label(about.name);
    const bool keeps_range = old != nullptr && !narrows && old->range(place);
    output.copied.push_back(is_status ||
                            (keeps_range && !channel.filtered && old->is_bdf() == header.is_bdf()));
    if (is_status) {
      header.set_range(i, {"0", "65535", -32768, 32767});
      output.warnings.emplace_back(
          "EDF holds the 16 trigger bits of 'Status', and not the amplifier's 8 above them");
    } else if (keeps_range) {
      using enum EdfField;
      for (const EdfField which : {physical_min, physical_max, digital_min, digital_max}) {
        header.set_field(which, i, old->field(which, place));
      }
    } else if (const auto range = exact_range(about.gain, signed_baseline(info, about), expected)) {
      header.set_range(i, *range);
    }
  }
}

void state_records(EdfHeader& header, const NewEdfTimeline& timeline) {
  const std::string_view format = header.is_bdf() ? "BDF" : "EDF";
  header.set_field(EdfFileField::variant,
                   fmt::format("{}+{}", format, timeline.has_gaps() ? 'D' : 'C'));
  header.set_field(EdfFileField::record_seconds, timeline.record_seconds());
  header.set_records(timeline.records());
  const std::size_t last = header.channels() - 1;
  for (std::size_t i = 0; i < last; ++i) {
    header.set_field(EdfField::frames, i, std::to_string(timeline.frames_per_record(i)));
  }
  const auto [lowest, highest] = header.storage();
  header.set_field(EdfField::label, last, fmt::format("{} Annotations", format));
  header.set_range(
      last, {"-1", "1", static_cast<std::int32_t>(lowest), static_cast<std::int32_t>(highest)});
  header.set_field(EdfField::frames, last,
                   std::to_string(divide_up(timeline.row_bytes(), header.is_bdf() ? 3 : 2)));
}

}  // namespace

std::unique_ptr<Writer> make_edf_sink(const Reader& input, const OutputRequest& wanted,
                                      OutputFiles& files) {
  const RecordingInfo& info = input.info();
  const std::string extension = extension_of(wanted.path);
  const bool is_bdf =
      extension == ".bdf" || (extension != ".edf" && info.format.starts_with("BDF"));
  const std::string_view format = is_bdf ? "BDF" : "EDF";
  OutputRequest request = request_for_sink(input, wanted, format);
  check_edf_sink(info, request, is_bdf);
  for (OutputChannel& channel : request.channels) {
    suit_scale_to_edf(info, channel.description);
    if (is_bdf) suit_status_to_bdf(info, channel.description);
  }

  const auto* const original = dynamic_cast<const EdfFileReader*>(&input);
  EdfOutput output{EdfHeader(is_bdf, request.channels.size() + 1), {}};
  std::vector<std::string>& warnings = output.warnings;
  const NewEdfTimeline& timeline = output.timeline.emplace(info, request, warnings);
  state_records(output.header, timeline);
  state_identity(output.header, original, timeline.start(), warnings);
  state_labels(output.header, original, request, warnings);
  state_prefilters(output.header, info, request, warnings);
  state_ranges(output, info, original, request);
  const auto is_placed = [](const Channel& channel) { return channel.position.has_value(); };
  warn_of_loss(format, "the bad-channel mark", names_where(request, &Channel::bad), warnings);
  warn_of_loss(format, "the position", names_where(request, is_placed), warnings);
  return start_edf_file(std::move(output), info, request, files);
}

}  // namespace firth::formats
