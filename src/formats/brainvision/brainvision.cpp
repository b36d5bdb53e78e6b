// BrainVision: a .vhdr header that names a file of samples and a .vmrk file of markers.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/os/folder.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/brainvision/ini.hpp"
#include "formats/brainvision/markers.hpp"
#include "formats/channels.hpp"
#include "formats/frames.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view vision_binary = "binary infos";
constexpr std::string_view vision_sample_extensions = ".eeg .dat .seg";
constexpr double microseconds_per_second = 1e6;

constexpr std::string_view no_markers =
    "Brain Vision Data Exchange Marker File, Version 1.0\r\n\r\n"
    "[Common Infos]\r\nCodepage=UTF-8\r\nDataFile=\r\n\r\n[Marker Infos]\r\n";

// The key as the specification spells it, for messages.
std::string_view vision_value(const VisionIni& header, std::string_view section,
                              std::string_view key) {
  return header.value(section, lower_case(key));
}

// The place of a key's value among `choices`, which have spaces between.
std::size_t vision_choice(const VisionIni& header, std::string_view section, std::string_view key,
                          std::string_view choices, std::string_view otherwise) {
  std::string_view value = vision_value(header, section, key);
  if (value.empty()) value = otherwise;
  const std::vector<std::string_view> known = split(choices, ' ');
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (lower_case(known[i]) == lower_case(value)) return i;
  }
  std::string list(choices);
  replace_all(list, " ", ", ");
  reject(header.name(), fmt::format("{} is {}; firth reads only {}", key, excerpt(value), list));
}

double sampling_interval(const VisionIni& header) {
  const std::string_view text = vision_value(header, vision_common, "SamplingInterval");
  const double interval = to_number(text).value_or(0);
  if (!(interval > 1e-6 && interval < 1e15)) {
    reject(header.name(),
           fmt::format("SamplingInterval is {}, and should be microseconds", excerpt(text)));
  }
  return interval;
}

// From "name,reference,resolution,unit", of which any may be empty or missing.
Channel vision_channel(const VisionIni& header, std::size_t number, double rate) {
  const std::string_view entry = header.value("channel infos", fmt::format("ch{}", number));
  std::vector<std::string_view> fields = split(entry, ',');
  fields.resize(4);
  const std::optional<double> resolution = trim(fields[2]).empty() ? 1 : to_number(fields[2]);
  if (entry.empty() || !resolution || !std::isfinite(*resolution)) {
    reject(header.name(), fmt::format("Ch{} is {}, and should be name,reference,resolution,unit",
                                      number, entry.empty() ? "missing" : excerpt(entry)));
  }
  std::string name = fields[0].empty() ? std::to_string(number) : printable(fields[0]);
  replace_all(name, "\\1", ",");
  return {.name = name,
          .unit = trim(fields[3]).empty() ? "\u00B5V" : printable(trim(fields[3])),
          .kind = *resolution == 0 ? ChannelKind::unused : kind_from_label(name),
          .rate = rate,
          .gain = *resolution};
}

std::vector<Channel> vision_channels(const VisionIni& header, double rate) {
  const std::string_view text = vision_value(header, vision_common, "NumberOfChannels");
  const std::optional<std::int64_t> count = to_integer(text);
  if (!count) reject(header.name(), fmt::format("NumberOfChannels is {}", excerpt(text)));
  check_channel_count(header.name(), *count);
  if (!header.value("channel infos", fmt::format("ch{}", *count + 1)).empty()) {
    reject(header.name(), fmt::format("NumberOfChannels is {}, but more are listed", *count));
  }
  std::vector<Channel> channels;
  for (std::size_t number = 1; std::cmp_less_equal(number, *count); ++number) {
    channels.push_back(vision_channel(header, number, rate));
  }
  set_types_from_labels(channels, ChannelType::eeg);
  return channels;
}

FrameArea vision_storage(const VisionIni& header) {
  vision_choice(header, vision_common, "DataFormat", "BINARY", "BINARY");
  vision_choice(header, vision_common, "DataType", "TIMEDOMAIN", "TIMEDOMAIN");
  vision_choice(header, vision_binary, "UseBigEndianOrder", "NO", "NO");
  for (const char* key : {"DataOffset", "ChannelOffset", "SegmentHeaderSize", "TrailerSize"}) {
    vision_choice(header, vision_binary, key, "0", "0");
  }
  constexpr std::array types = {SampleType::int16, SampleType::int32, SampleType::float32};
  constexpr std::array layouts = {Layout::interleaved, Layout::planar};
  return {.type = types[vision_choice(header, vision_binary, "BinaryFormat",
                                      "INT_16 INT_32 IEEE_FLOAT_32", "INT_16")],
          .layout = layouts[vision_choice(header, vision_common, "DataOrientation",
                                          "MULTIPLEXED VECTORIZED", "MULTIPLEXED")]};
}

// Where each channel of a vectorized file starts depends on its length, so that must be sure.
std::uint64_t vision_frames(const VisionIni& header, const os::File& file, const FrameArea& area,
                            std::vector<std::string>& warnings) {
  const std::uint64_t bytes = file.status().size;
  const bool vectorized = area.layout == Layout::planar;
  const std::uint64_t frames =
      vectorized ? count_frames(file.name(), bytes, area.channels, area.type)
                 : whole_frames(file.name(), bytes, area.shape().bytes_per_record(), warnings);
  const std::int64_t claimed = to_integer(header.value(vision_common, "datapoints")).value_or(0);
  if (claimed <= 0 || std::cmp_equal(claimed, frames)) return frames;
  const std::string problem = fmt::format("holds {} frames where DataPoints in its header says {}",
                                          with_commas(frames), with_commas(claimed));
  if (vectorized || std::cmp_greater(claimed, frames)) {
    reject(file.name(), problem + "; it is cut off, or the header is wrong");
  }
  warnings.push_back(fmt::format("{}: {}; all are used", file.name(), problem));
  return frames;
}

// The file that a key names. It lies beside the header, and "$b" stands for the header's stem.
std::string linked_name(const VisionIni& header, std::string_view key) {
  std::string name = printable(without_folders(header.value(vision_common, key)));
  replace_all(name, "$b", os::Path(header.name()).stem().string());
  return name;
}

// People rename the three files and leave the links inside as they were.
std::optional<os::Path> follow_link(const VisionIni& header, std::string_view key,
                                    std::vector<std::string>& warnings) {
  const os::Path path = header.name();
  const std::string name = linked_name(header, key);
  if (name.empty()) return std::nullopt;
  std::optional<os::Path> linked = find_file(path.parent_path(), name);
  std::optional<os::Path> namesake = find_sibling(path, os::Path(name).extension().string());
  if (linked && namesake && !is_among(*linked, {*namesake})) {
    warnings.push_back(fmt::format("{}: links to {}, which is used in place of {}", header.name(),
                                   name, namesake->filename().string()));
  } else if (!linked) {
    warnings.push_back(
        fmt::format("{}: links to {}, which is missing{}", header.name(), name,
                    namesake ? fmt::format("; {} is used", namesake->filename().string()) : ""));
  }
  return linked ? linked : namesake;
}

bool links_to(const os::Path& header, const os::Path& file) {
  try {
    const VisionIni text = VisionIni::read(header);
    const std::string name = lower_case(file.filename().string());
    return lower_case(linked_name(text, "datafile")) == name ||
           lower_case(linked_name(text, "markerfile")) == name;
  } catch (const FileError&) {
    return false;  // Another recording's damage is no concern of this one.
  }
}

std::optional<os::Path> find_vision_header(const os::Path& path) {
  if (extension_of(path) == ".vhdr") return path;
  if (std::optional<os::Path> header = find_sibling(path, ".vhdr")) return header;
  for (const os::Path& name : os::names_in(path.parent_path())) {
    os::Path header = path.parent_path() / name;
    if (extension_of(name) == ".vhdr" && !is_stream(header) && links_to(header, path))
      return header;
  }
  return std::nullopt;
}

class VisionReader final : public FrameReader {
 public:
  VisionReader(os::File file, const FrameArea& area, RecordingInfo info, VisionIni header,
               VisionIni markers)
      : FrameReader(std::move(file), area, std::move(info)),
        header_(std::move(header)),
        markers_(std::move(markers)) {}

  [[nodiscard]] std::string output_extensions() const override {
    return fmt::format(".vhdr .vmrk {}", vision_sample_extensions);
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    require_file_output(info(), request);
    require_own_type(info(), request);
    OutputRequest samples = request;
    samples.path = samples_path(request.path);
    const os::Path markers_path = with_extension(request.path, ".vmrk");

    VisionIni header = output_header(request);
    header.link("datafile", samples.path);
    VisionIni markers = markers_;
    markers.link("datafile", samples.path);
    if (request.decimate > 1) decimate_markers(markers, info(), request.decimate);

    std::unique_ptr<Writer> writer = make_raw_writer(info(), samples, shape().layout, files);
    if (!header.value(vision_common, "markerfile").empty()) {
      header.link("markerfile", markers_path);
      files.add(markers_path).write(bytes_of(markers.text()));
    }
    files.add(with_extension(request.path, ".vhdr")).write(bytes_of(header.text()));
    return writer;
  }

 private:
  [[nodiscard]] os::Path samples_path(const os::Path& out) const {
    for (const os::Path& model : {out, info().files.front()}) {
      for (const std::string_view extension : split(vision_sample_extensions, ' ')) {
        if (extension_of(model) == extension) return with_extension(out, extension);
      }
    }
    return with_extension(out, ".eeg");
  }

  [[nodiscard]] VisionIni output_header(const OutputRequest& request) const {
    VisionIni header = header_;
    const auto count = [&](std::string_view key) {
      return to_integer(header_.value(vision_common, key)).value_or(0);
    };
    if (count("datapoints") > 0) {
      header.set(vision_common, "datapoints",
                 std::to_string(output_frames(info(), request).value_or(0)));
    }
    if (request.decimate > 1) {
      header.set(vision_common, "samplinginterval",
                 plain_decimal(sampling_interval(header_) * static_cast<double>(request.decimate)));
      if (const std::int64_t points = count("segmentdatapoints"); points > 0) {
        header.set(vision_common, "segmentdatapoints",
                   std::to_string(divide_up(points, request.decimate)));
      }
    }
    header.add_comment(request.note.text);
    return header;
  }

  VisionIni header_;
  VisionIni markers_;
};

}  // namespace

bool is_brainvision(const os::Path& path) {
  return extension_of(path) == ".vmrk" || find_vision_header(path);
}

std::unique_ptr<Reader> open_brainvision(const InputRequest& request) {
  const std::optional<os::Path> header_path = find_vision_header(request.path);
  if (!header_path) reject(request.path.string(), "no .vhdr header beside it links to it");
  VisionIni header = VisionIni::read(*header_path);
  FrameArea area = vision_storage(header);
  const double rate = microseconds_per_second / sampling_interval(header);
  RecordingInfo info{.format = "BrainVision", .channels = vision_channels(header, rate)};

  const std::optional<os::Path> samples = follow_link(header, "datafile", info.warnings);
  if (!samples) {
    reject(header.name(), fmt::format("its DataFile, {}, is not in the same folder",
                                      excerpt(header.value(vision_common, "datafile"))));
  }
  const std::optional<os::Path> markers_path = follow_link(header, "markerfile", info.warnings);
  info.files = {*samples, *header_path};
  if (markers_path) info.files.push_back(*markers_path);
  if (!is_among(request.path, info.files)) {
    reject(request.path.string(),
           fmt::format("is missing, or not among the files that {} links to", header.name()));
  }

  os::File file = open_regular(*samples);
  area.channels = info.channels.size();
  area.frames = vision_frames(header, file, area, info.warnings);
  VisionIni markers = markers_path ? VisionIni::read(*markers_path) : VisionIni("", no_markers);
  info.segments = marked_segments(markers, *area.frames, rate);
  return std::make_unique<VisionReader>(std::move(file), area, std::move(info), std::move(header),
                                        std::move(markers));
}

}  // namespace firth::formats
