#include "formats/raw.hpp"

#include <fmt/core.h>

#include <utility>

#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/frames.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

[[noreturn]] void refuse_planar_stream() {
  throw InvalidArgument("a pipe carries whole frames; --layout planar needs files on both sides");
}

class RawReader : public FrameReader {
 public:
  using FrameReader::FrameReader;

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const final {
    return make_raw_writer(info(), request, shape().layout, files);
  }
};

class PipeReader final : public RawReader {
 public:
  PipeReader(os::File pipe, const FrameArea& area, RecordingInfo info,
             std::function<void()> while_waiting)
      : RawReader(std::move(pipe), area, std::move(info)),
        while_waiting_(std::move(while_waiting)) {}

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    const std::size_t channels = info().channels.size();
    std::span<std::byte> room = leading_bytes(block.column(0), count * channels);
    while (!room.empty() && !ended_) {
      const std::optional<std::size_t> bytes = file().read_some(room);
      if (!bytes && while_waiting_) while_waiting_();
      ended_ = bytes == 0;
      bytes_read_ += bytes.value_or(0);
      room = room.subspan(bytes.value_or(0));
    }
    if (bytes_read_ == 0) reject(file().name(), "the input is empty");
    return count_frames(file().name(), bytes_read_, channels, info().type) - first;
  }

 private:
  std::function<void()> while_waiting_;
  std::uint64_t bytes_read_ = 0;
  bool ended_ = false;
};

FrameArea described_area(const InputRequest& request) {
  const RawOptions& raw = request.raw;
  const std::string name = request.path == "-" ? "standard input" : request.path.string();
  if (!raw.channels || !raw.type) {
    const bool binary = extension_of(request.path) == ".bin";
    throw InvalidArgument(
        fmt::format("{}: {}; to read it as raw samples, give --channels and --dtype", name,
                    binary ? "there is no SpikeGLX .meta file beside it"
                           : "it has no header that firth knows"));
  }
  check_channel_count(name, static_cast<std::int64_t>(*raw.channels));
  return {.type = *raw.type,
          .channels = *raw.channels,
          .layout = raw.layout.value_or(Layout::interleaved)};
}

RecordingInfo raw_info(const InputRequest& request, const FrameArea& area) {
  return {.format = "raw",
          .files = {request.path},
          .channels = numbered_channels(area.channels, request.raw.rate)};
}

}  // namespace

std::unique_ptr<Reader> open_raw(const InputRequest& request) {
  if (is_stream(request.path)) {
    const FrameArea area = described_area(request);
    if (area.layout == Layout::planar) refuse_planar_stream();
    return std::make_unique<PipeReader>(
        request.path == "-" ? os::File::standard_input() : os::File::open_to_read(request.path),
        area, raw_info(request, area), request.while_waiting);
  }
  os::File file = open_regular(request.path);
  FrameArea area = described_area(request);
  area.frames = count_frames(file.name(), file.status().size, area.channels, area.type);
  return std::make_unique<RawReader>(std::move(file), area, raw_info(request, area));
}

std::unique_ptr<Writer> make_raw_writer(const RecordingInfo& info, const OutputRequest& request,
                                        Layout layout, OutputFiles& files) {
  const bool stream = is_stream(request.path);
  if (stream && layout == Layout::planar) refuse_planar_stream();
  const FrameArea area{.type = request.type.value_or(info.type),
                       .channels = request.channels.size(),
                       .layout = layout,
                       .frames = stream ? std::nullopt : output_frames(info, request)};
  return std::make_unique<FrameWriter>(files.add(request.path), area);
}

}  // namespace firth::formats
