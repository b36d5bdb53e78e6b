// NumPy arrays as recordings.
#include <fmt/core.h>

#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/npy_header.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"
#include "formats/request.hpp"
#include "formats/table.hpp"

namespace firth::formats {
namespace {

enum class NpyAxes : std::uint8_t { frames, frames_by_channels, channels_by_frames };

class NpyWriter final : public FrameWriter {
 public:
  NpyWriter(os::File& file, const FrameArea& area, NpyAxes axes, PhysicalScale scale)
      : FrameWriter(file, area), file_(file), axes_(axes), scale_(std::move(scale)) {}

  void write(const Block& block, std::size_t records) override {
    scale_.apply(block, records);
    FrameWriter::write(block, records);
  }

  Outcome finish(std::vector<std::string>& /*warnings*/) override {
    std::vector<std::uint64_t> lengths = {frames_written(), shape().columns.size()};
    if (axes_ == NpyAxes::frames && lengths.back() == 1) lengths.pop_back();
    if (axes_ == NpyAxes::channels_by_frames) std::swap(lengths[0], lengths[1]);
    file_.write_at(0, bytes_of(npy_header_text(shape().columns.front().type, lengths)));
    return Outcome::complete;
  }

 private:
  os::File& file_;
  NpyAxes axes_;
  PhysicalScale scale_;
};

std::unique_ptr<Writer> start_npy(const RecordingInfo& info, const OutputRequest& request,
                                  NpyAxes axes, OutputFiles& files) {
  const FrameArea area{
      .offset = npy_header_bytes,
      .type = table_type(info, request),
      .channels = request.channels.size(),
      .layout = axes == NpyAxes::channels_by_frames ? Layout::planar : Layout::interleaved,
      .frames = output_frames(info, request)};
  return std::make_unique<NpyWriter>(files.add(request.path), area, axes, PhysicalScale(request));
}

class NpyReader final : public FrameReader {
 public:
  NpyReader(os::File file, const FrameArea& area, RecordingInfo info, Encoding encoding,
            NpyAxes axes)
      : FrameReader(std::move(file), area, std::move(info), encoding), axes_(axes) {}

  [[nodiscard]] bool can_keep_header(const OutputRequest& /*request*/) const override {
    return true;
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    return make_retimed_writer(info(), 0, request, files);
  }

  [[nodiscard]] bool can_retime() const noexcept override { return true; }

  [[nodiscard]] std::unique_ptr<Writer> make_retimed_writer(const RecordingInfo& info,
                                                            std::uint64_t /*first_record*/,
                                                            const OutputRequest& request,
                                                            OutputFiles& files) const override {
    if (!is_stream(request.path)) return start_npy(info, request, axes_, files);
    return make_raw_writer(info, request, Layout::interleaved, files);
  }

 private:
  NpyAxes axes_;
};

}  // namespace

std::unique_ptr<Reader> open_npy(const InputRequest& request) {
  os::File file = open_regular(request.path);
  const NpyHeader header = read_npy_header(file);

  NpyAxes axes = NpyAxes::frames;
  std::uint64_t frames = header.shape.front();
  std::uint64_t channels = 1;
  if (header.shape.size() == 2) {
    const bool planar = request.raw.layout == Layout::planar;
    axes = planar ? NpyAxes::channels_by_frames : NpyAxes::frames_by_channels;
    channels = header.shape.back();
    if (planar) std::swap(frames, channels);
  }

  RecordingInfo info{.format = "NumPy", .files = {request.path}};
  if (may_be_transposed(frames, channels) && !request.raw.layout &&
      request.raw.channels != channels) {
    throw InvalidArgument(fmt::format(
        "{}: the array is {} x {}, and either axis may be time; give {} if its rows are the "
        "channels, or {} if its columns are",
        file.name(), with_commas(frames), with_commas(channels), option_name("layout", "planar"),
        option_name("layout", "interleaved")));
  }
  check_channel_count(file.name(), static_cast<std::int64_t>(channels));
  info.channels = numbered_channels(channels, request.raw.rate);

  const bool by_channel = (axes == NpyAxes::channels_by_frames) != header.fortran_order;
  const FrameArea area{header.data_offset, header.type, channels,
                       by_channel ? Layout::planar : Layout::interleaved, frames};
  return std::make_unique<NpyReader>(std::move(file), area, std::move(info), header.encoding, axes);
}

std::unique_ptr<Writer> make_npy_writer(const RecordingInfo& info, const OutputRequest& request,
                                        OutputFiles& files) {
  return start_npy(info, request, NpyAxes::frames_by_channels, files);
}

}  // namespace firth::formats
