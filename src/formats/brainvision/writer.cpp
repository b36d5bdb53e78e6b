#include "formats/brainvision/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/brainvision/files.hpp"
#include "formats/brainvision/header.hpp"
#include "formats/brainvision/markers.hpp"
#include "formats/brainvision/properties.hpp"
#include "formats/brainvision/setup.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/scaled_frames.hpp"
#include "formats/side_files.hpp"
#include "formats/sink.hpp"

namespace firth::formats {
namespace {

// Integer samples, whose resolutions follow the results.
class VisionWriter final : public ScaledFrameWriter {
 public:
  VisionWriter(os::File& samples, VisionOutput output, const RecordingInfo& info,
               const OutputRequest& request, os::File& header_file)
      : ScaledFrameWriter(
            samples, output.area, info, request,
            is_integer(info.type) ? StepPolicy::fit_results : StepPolicy::use_all_bits),
        header_(std::move(output.header)),
        warnings_(std::move(output.warnings)),
        header_file_(header_file) {}

 private:
  void state_steps(std::span<double> steps) override {
    std::vector<std::string> resolutions(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i] == 1) continue;
      const double resolution = round_up_to_three_digits(channel(i).gain * steps[i]);
      steps[i] = resolution / channel(i).gain;
      resolutions[i] = plain_decimal(resolution);
      set_resolution(header_, i, resolutions[i]);
    }
    state_resolutions(header_, resolutions);
  }

  void write_header(std::vector<std::string>& warnings) override {
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
    header_file_.write(bytes_of(header_.text()));
  }

  VisionIni header_;
  std::vector<std::string> warnings_;
  os::File& header_file_;
};

// float32 samples, which say so if they cannot keep all of a wider input.
class VisionFloatWriter final : public Writer {
 public:
  VisionFloatWriter(os::File& samples, VisionOutput output, const RecordingInfo& info,
                    const OutputRequest& request)
      : frames_(samples, output.area),
        shape_(output.area.shape()),
        warnings_(std::move(output.warnings)) {
    const bool is_wide = info.type == SampleType::float64 ||
                         (info.type == SampleType::int32 && !info.format.starts_with("BDF"));
    if (!is_wide) return;
    for (Column& column : shape_.columns) column.type = SampleType::float64;
    for (const OutputChannel& channel : request.channels) {
      columns_.push_back({channel.description.name, channel.description.kind});
    }
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  void write(const Block& block, std::size_t records) override {
    if (columns_.empty()) return frames_.write(block, records);
    const Block narrow(frames_.shape(), records);
    const auto* from = static_cast<const double*>(block.column(0).data);
    auto* to = static_cast<float*>(narrow.column(0).data);
    for (std::size_t frame = 0; frame < records; ++frame) {
      for (Narrowed& column : columns_) {
        const double value = *from++;
        const float stored = *to++ = static_cast<float>(value);
        if (!std::isfinite(value)) continue;
        column.extent.include({value, value});
        column.error = std::max(column.error, std::abs(value - stored));
      }
    }
    frames_.write(narrow, records);
  }

  Outcome finish(std::vector<std::string>& warnings) override {
    constexpr double noticeable = 1e-3;
    std::vector<std::string> names;
    for (const auto& [name, kind, extent, error] : columns_) {
      const double span = extent.highest - extent.lowest;
      if (kind == ChannelKind::signal ? span > 0 && error > noticeable * span : error > 0) {
        names.push_back(name);
      }
    }
    warn_of_loss("BrainVision's float32", "all the digits", names, warnings_);
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
    return Outcome::complete;
  }

 private:
  struct Narrowed {
    std::string name;
    ChannelKind kind = ChannelKind::signal;
    Extent extent{};
    double error = 0;
  };

  FrameWriter frames_;
  BlockShape shape_;
  std::vector<std::string> warnings_;
  std::vector<Narrowed> columns_;  // Empty if the blocks are float32.
};

os::Path vision_samples_path(const RecordingInfo& info, const os::Path& out) {
  if (info.format != "BrainVision") return with_extension(out, ".eeg");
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
  state_properties(header, source.info.channels, request);
  const bool was_text = source.info.type == SampleType::float64;
  if (was_text) header.set(vision_common, "DataFormat", "BINARY");
  if (was_text || area.type != source.info.type) require_sample_type(header, area.type, request);
  if (vision_count(header, "DataPoints") > 0) {
    header.set(vision_common, "DataPoints", std::to_string(area.frames.value_or(0)));
  }
  if (const Ratio ratio = rate_ratio(source.info, request); ratio != Ratio{}) {
    const double interval = times(sampling_interval(header), inverse_of(ratio));
    header.set(vision_common, "SamplingInterval", plain_decimal(interval));
    state_interval(header, interval);
    if (const std::int64_t points = vision_count(header, "SegmentDataPoints"); points > 0) {
      header.set(vision_common, "SegmentDataPoints",
                 std::to_string(request.channels.front().frames_in(points)));
    }
  }
  state_bands(header, source.info, request);
  header.add_comment({request.note.text});
  return header;
}

}  // namespace

void require_sample_type(VisionIni& header, SampleType type, const OutputRequest& request) {
  if (set_sample_type(header, type)) return;
  throw InvalidArgument(fmt::format("{}: BrainVision cannot hold {}; give {}, or write .npy",
                                    request.path.string(), name_of(type),
                                    option_name("out-dtype", "float32")));
}

std::unique_ptr<Writer> start_vision_files(VisionOutput output, const RecordingInfo& info,
                                           const OutputRequest& request, OutputFiles& files) {
  const os::Path samples_path = vision_samples_path(info, request.path);
  const os::Path markers_path = with_extension(request.path, ".vmrk");
  output.header.link("DataFile", samples_path);
  output.markers.link("DataFile", samples_path);

  os::File& samples = files.add(samples_path);
  if (!output.header.value(vision_common, "MarkerFile").empty()) {
    output.header.link("MarkerFile", markers_path);
    files.add(markers_path).write(bytes_of(output.markers.text()));
  }
  os::File& header_file = files.add(with_extension(request.path, ".vhdr"));
  files.remove(markers_path);  // If there are no markers, those of an older recording must go.
  if (is_integer(output.area.type)) {
    return std::make_unique<VisionWriter>(samples, std::move(output), info, request, header_file);
  }
  header_file.write(bytes_of(output.header.text()));
  if (output.area.layout == Layout::planar)
    return std::make_unique<FrameWriter>(samples, output.area);
  return std::make_unique<VisionFloatWriter>(samples, std::move(output), info, request);
}

std::unique_ptr<Writer> make_vision_writer(const VisionSource& source, const OutputRequest& request,
                                           OutputFiles& files) {
  const RecordingInfo& info = source.info;
  require_file_output(info, request);
  const FrameArea area{
      .type = request.type.value_or(is_integer(info.type) ? info.type : SampleType::float32),
      .channels = info.channels.size(),
      .layout = source.layout,
      .frames = output_frames(info, request)};
  VisionOutput output{vision_output_header(source, request, area), source.markers, area};
  if (rate_ratio(info, request) != Ratio{}) move_markers(output.markers, {info, request});
  return start_vision_files(std::move(output), info, request, files);
}

}  // namespace firth::formats
