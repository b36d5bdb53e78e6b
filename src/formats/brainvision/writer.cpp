#include "formats/brainvision/writer.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/arithmetic.hpp"
#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/brainvision/files.hpp"
#include "formats/brainvision/header.hpp"
#include "formats/brainvision/markers.hpp"
#include "formats/brainvision/setup.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "formats/scaled_frames.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// Integer samples, whose resolutions follow the results.
class VisionWriter final : public ScaledFrameWriter {
 public:
  VisionWriter(os::File& samples, const FrameArea& area, const RecordingInfo& info,
               const OutputRequest& request, VisionIni header, os::File& header_file)
      : ScaledFrameWriter(samples, area, info, request, StepPolicy::fit_results),
        channels_(info.channels),
        header_(std::move(header)),
        header_file_(header_file) {}

 private:
  void state_steps(std::span<double> steps) override {
    std::vector<std::string> resolutions(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i] == 1) continue;
      const double resolution = round_up_to_three_digits(channels_[i].gain * steps[i]);
      steps[i] = resolution / channels_[i].gain;
      resolutions[i] = plain_decimal(resolution);
      set_resolution(header_, i, resolutions[i]);
    }
    state_resolutions(header_, resolutions);
  }

  void write_header(std::vector<std::string>& /*warnings*/) override {
    header_file_.write(bytes_of(header_.text()));
  }

  const std::vector<Channel>& channels_;
  VisionIni header_;
  os::File& header_file_;
};

os::Path vision_samples_path(const RecordingInfo& info, const os::Path& out) {
  for (const os::Path& model : {out, info.files.front()}) {
    for (const std::string_view extension : split(vision_sample_extensions, ' ')) {
      if (extension_of(model) == extension) return with_extension(out, extension);
    }
  }
  return with_extension(out, ".eeg");
}

// All but the links and the resolutions.
VisionIni vision_output_header(const VisionSource& source, const OutputRequest& request,
                               const FrameArea& area) {
  VisionIni header = source.header;
  if (area.type != source.info.type && !set_sample_type(header, area.type)) {
    throw InvalidArgument(fmt::format("{}: BrainVision cannot hold {}; give {}, or write .npy",
                                      request.path.string(), name_of(area.type),
                                      option_name("out-dtype", "float32")));
  }
  if (vision_count(header, "DataPoints") > 0) {
    header.set(vision_common, "DataPoints", std::to_string(area.frames.value_or(0)));
  }
  if (request.decimate > 1) {
    const double interval = sampling_interval(header) * static_cast<double>(request.decimate);
    header.set(vision_common, "SamplingInterval", plain_decimal(interval));
    state_interval(header, interval);
    if (const std::int64_t points = vision_count(header, "SegmentDataPoints"); points > 0) {
      header.set(vision_common, "SegmentDataPoints",
                 std::to_string(divide_up(points, request.decimate)));
    }
  }
  state_bands(header, source.info, request);
  header.add_comment({request.note.text});
  return header;
}

}  // namespace

std::unique_ptr<Writer> make_vision_writer(const VisionSource& source, const OutputRequest& request,
                                           OutputFiles& files) {
  const RecordingInfo& info = source.info;
  require_file_output(info, request);
  const FrameArea area{.type = request.type.value_or(info.type),
                       .channels = info.channels.size(),
                       .layout = source.layout,
                       .frames = output_frames(info, request)};
  const os::Path samples_path = vision_samples_path(info, request.path);
  const os::Path markers_path = with_extension(request.path, ".vmrk");

  VisionIni header = vision_output_header(source, request, area);
  header.link("DataFile", samples_path);
  VisionIni markers = source.markers;
  markers.link("DataFile", samples_path);
  if (request.decimate > 1) decimate_markers(markers, info, request.decimate);

  os::File& samples = files.add(samples_path);
  if (!header.value(vision_common, "MarkerFile").empty()) {
    header.link("MarkerFile", markers_path);
    files.add(markers_path).write(bytes_of(markers.text()));
  }
  os::File& header_file = files.add(with_extension(request.path, ".vhdr"));
  files.remove(markers_path);  // If there are no markers, those of an older recording must go.
  if (is_integer(area.type)) {
    return std::make_unique<VisionWriter>(samples, area, info, request, std::move(header),
                                          header_file);
  }
  header_file.write(bytes_of(header.text()));
  return std::make_unique<FrameWriter>(samples, area);
}

}  // namespace firth::formats
