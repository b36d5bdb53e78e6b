// BrainVision: a .vhdr header that names a file of samples and a .vmrk file of markers.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "formats/brainvision/files.hpp"
#include "formats/brainvision/header.hpp"
#include "formats/brainvision/markers.hpp"
#include "formats/brainvision/setup.hpp"
#include "formats/brainvision/text_samples.hpp"
#include "formats/brainvision/writer.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// No interval gives exactly 30000 Hz, for one.
double vision_rate(const VisionIni& header) {
  constexpr double microseconds_per_second = 1e6;
  const double rate = microseconds_per_second / sampling_interval(header);
  return std::abs(std::round(rate) - rate) < 1e-15 * rate ? std::round(rate) : rate;
}

// Fills a block from samples that do not lie in the file as they do in the block.
using VisionDecoder = std::function<void(std::uint64_t first, std::size_t count, const Block&)>;

// The frames that go with an .ahdr header have one more sample at their end, which is of no
// channel.
VisionDecoder without_last_sample(const os::Path& path, const FrameArea& stored) {
  const std::size_t stored_bytes = stored.shape().bytes_per_record();
  const std::size_t kept_bytes = stored_bytes - size_of(stored.type);
  return [=, file = std::make_shared<os::File>(open_regular(path))](
             std::uint64_t first, std::size_t count, const Block& block) {
    const std::string frames = read_text(*file, first * stored_bytes, count * stored_bytes);
    for (std::size_t i = 0; i < count; ++i) {
      frames.copy(static_cast<char*>(block.column(0).at(0, i)), kept_bytes, i * stored_bytes);
    }
  };
}

class VisionReader final : public FrameReader {
 public:
  VisionReader(os::File file, const FrameArea& area, RecordingInfo info, VisionIni header,
               VisionIni markers, VisionDecoder decoder)
      : FrameReader(std::move(file), area, std::move(info)),
        header_(std::move(header)),
        markers_(std::move(markers)),
        decoder_(std::move(decoder)) {}

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    if (!decoder_) return FrameReader::read(first, count, block);
    decoder_(first, count, block);
    return count;
  }

  [[nodiscard]] os::Path output_name(const os::Path& named) const override {
    return extension_of(named).starts_with(".a") ? with_extension(named.filename(), ".vhdr")
                                                 : named.filename();
  }

  [[nodiscard]] std::string output_extensions() const override {
    return fmt::format(".vhdr .vmrk {}", vision_sample_extensions);
  }

  [[nodiscard]] std::vector<FilterNote> stated_bands() const override {
    return vision_bands(header_, info().channels.size());
  }

  // A marker may say that a channel is bad, and would have to go if it has been mended.
  [[nodiscard]] bool can_keep_header(const OutputRequest& request) const override {
    return Reader::can_keep_header(request) &&
           std::ranges::equal(info().channels, request.channels,
                              [](const Channel& before, const OutputChannel& after) {
                                return !before.bad || after.description.bad;
                              });
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    return make_vision_writer({info(), shape().layout, header_, markers_}, request, files);
  }

 private:
  VisionIni header_;
  VisionIni markers_;
  VisionDecoder decoder_;
};

}  // namespace

std::unique_ptr<Reader> open_brainvision(const InputRequest& request) {
  const std::optional<os::Path> header_path = find_vision_header(request.path);
  if (!header_path) reject(request.path.string(), "no .vhdr header beside it links to it");
  VisionIni header = VisionIni::read(*header_path, request.raw.encoding);
  FrameArea area = vision_storage(header);
  const double rate = vision_rate(header);
  RecordingInfo info{.format = "BrainVision", .channels = vision_channels(header, rate)};

  const std::optional<os::Path> samples = follow_link(header, "DataFile", info.warnings);
  if (!samples) {
    reject(header.name(), fmt::format("its DataFile, {}, is not in the same folder",
                                      excerpt(header.value(vision_common, "DataFile"))));
  }
  const std::optional<os::Path> markers_path = follow_link(header, "MarkerFile", info.warnings);
  info.files = {*samples, *header_path};
  if (markers_path) info.files.push_back(*markers_path);
  if (!is_among(request.path, info.files)) {
    reject(request.path.string(),
           fmt::format("is missing, or not among the files that {} links to", header.name()));
  }

  os::File file = open_regular(*samples);
  area.channels = info.channels.size();
  VisionDecoder decoder;
  if (area.type == SampleType::float64) {
    const auto text =
        std::make_shared<VisionText>(header, *samples, area, request.while_waiting, info.warnings);
    area.frames = text->frames();
    decoder = std::bind_front(&VisionText::read, text);
  } else {
    FrameArea stored = area;
    if (extension_of(*header_path) == ".ahdr") ++stored.channels;
    area.frames = vision_frames(header, file, stored, info.warnings);
    if (stored.channels > area.channels && area.layout == Layout::interleaved)
      decoder = without_last_sample(*samples, stored);
  }
  info.records = area.frames;
  VisionIni markers =
      markers_path ? VisionIni::read(*markers_path, header.encoding()) : empty_markers();
  read_markers(header, markers, rate, info);
  return std::make_unique<VisionReader>(std::move(file), area, std::move(info), std::move(header),
                                        std::move(markers), std::move(decoder));
}

}  // namespace firth::formats
