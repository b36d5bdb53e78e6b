// Any recording as BrainVision: a new header and new markers for the usual writer.
#include "formats/sink.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/option_name.hpp"
#include "firth/error.hpp"
#include "formats/brainvision/header.hpp"
#include "formats/brainvision/markers.hpp"
#include "formats/brainvision/properties.hpp"
#include "formats/brainvision/setup.hpp"
#include "formats/brainvision/writer.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view vision_name = "BrainVision";

void require_one_vision_rate(const OutputRequest& request) {
  const OutputChannel& first = request.channels.front();
  for (const OutputChannel& other : request.channels) {
    if (other.frames_per_record == first.frames_per_record) continue;
    throw InvalidArgument(fmt::format(
        "{}: BrainVision holds one rate, and '{}' has {:g} Hz where '{}' has {:g} Hz; give {}, or "
        "write .edf or .bdf",
        request.path.string(), other.description.name, other.description.rate.value_or(0),
        first.description.name, first.description.rate.value_or(0), option_name("resample")));
  }
}

// Integers that stay as they are keep their type, if it needs no offset and no mark for a missing
// sample. A pipe cannot be read again for a new scale, so it gets float32 too.
SampleType vision_type_for(const Reader& input, const OutputRequest& request) {
  const RecordingInfo& info = input.info();
  if (request.type && is_integer(*request.type) && !info.records) {
    throw InvalidArgument(fmt::format(
        "{}: integers may need a second pass, which a pipe does not allow; leave out {}",
        request.path.string(), option_name("out-dtype")));
  }
  const bool stays = std::ranges::all_of(request.channels, [](const OutputChannel& channel) {
    return !channel.filtered && channel.description.baseline == 0;
  });
  const bool fits = info.type == SampleType::int16 || info.type == SampleType::int32;
  const bool keeps_type = stays && fits && info.records && !input.shape().missing;
  return request.type.value_or(keeps_type ? info.type : SampleType::float32);
}

// MNE cannot open a file in which two channels have one name.
void number_repeated_names(OutputRequest& request, std::vector<std::string>& warnings) {
  std::set<std::string> taken;
  std::vector<std::string> numbered;
  for (std::size_t i = 0; i < request.channels.size(); ++i) {
    std::string& name = request.channels[i].description.name;
    if (taken.insert(name).second) continue;
    while (!taken.insert(name).second) name += fmt::format("~{}", i + 1);
    numbered.push_back(name);
  }
  if (numbered.empty()) return;
  warnings.push_back("BrainVision's names must differ, so it has " + some_names(numbered));
}

std::string vision_channel_line(std::size_t index, const Channel& channel) {
  std::string unit = channel.unit.empty() ? std::string(vision_no_unit) : usual_unit(channel.unit);
  if (unit == "uV") unit = "\u00B5V";
  return fmt::format("Ch{}={},,{},{}", index + 1, VisionIni::encode(channel.name),
                     plain_decimal(channel.gain), VisionIni::encode(unit));
}

VisionIni new_vision_header(const RecordingInfo& info, const OutputRequest& request,
                            SampleType type) {
  const double rate = request.channels.front().description.rate.value_or(1);
  VisionIni header(request.path.string(),
                   fmt::format("Brain Vision Data Exchange Header File Version 1.0\r\n\r\n"
                               "[Common Infos]\r\nCodepage=UTF-8\r\nDataFile=-\r\nMarkerFile=-\r\n"
                               "DataFormat=BINARY\r\nDataOrientation=MULTIPLEXED\r\n"
                               "NumberOfChannels={}\r\nSamplingInterval={}\r\n\r\n"
                               "[Binary Infos]\r\nBinaryFormat=\r\n",
                               request.channels.size(), plain_decimal(1e6 / rate)));
  require_sample_type(header, type, request);
  std::vector<std::string> lines;
  for (const OutputChannel& channel : request.channels) {
    lines.push_back(vision_channel_line(lines.size(), channel.description));
  }
  header.set_section("Channel Infos", lines);
  state_properties(header, vision_channels(header, rate), request);
  state_bands(header, info, request);
  header.add_comment({request.note.text});
  return header;
}

}  // namespace

std::unique_ptr<Writer> make_vision_sink(const Reader& input, const OutputRequest& wanted,
                                         OutputFiles& files) {
  const RecordingInfo& info = input.info();
  OutputRequest request = request_for_sink(input, wanted, vision_name);
  require_one_vision_rate(request);
  const FrameArea area{.type = vision_type_for(input, request),
                       .channels = request.channels.size(),
                       .frames = output_frames(info, request)};
  std::vector<std::string> warnings;
  number_repeated_names(request, warnings);
  VisionIni markers = new_markers(info, request.channels.front(), warnings);
  const auto is_on_probe = [](const Channel& channel) {
    return channel.position && channel.type == ChannelType::ephys;
  };
  warn_of_loss(vision_name, "the places on a probe", names_where(request, is_on_probe), warnings);
  return start_vision_files(
      {new_vision_header(info, request, area.type), std::move(markers), area, std::move(warnings)},
      info, request, files);
}

}  // namespace firth::formats
