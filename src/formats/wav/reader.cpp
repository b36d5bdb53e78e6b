// WAV: interleaved PCM or floating-point samples among other chunks. Full scale is 1.
#include <fmt/core.h>

#include "base/sample_dispatch.hpp"
#include "formats/channels.hpp"
#include "formats/frames.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"
#include "formats/wav/metadata.hpp"
#include "formats/wav/writer.hpp"

namespace firth::formats {
namespace {

class WavReader final : public Reader {
 public:
  explicit WavReader(const InputRequest& request)
      : file_(open_regular(request.path)),
        info_{.format = "WAV", .files = {request.path}},
        wav_(file_, info_.warnings),
        format_(read_sound_format(file_)),
        samples_(file_, wav_.data_offset, wav_.data_bytes, format_, wav_.order,
                 SoundSamples::Mode::read),
        shape_(FrameArea{.type = format_.type, .channels = format_.channels}.shape()) {
    if (const std::uint64_t stated = wav_.find("fmt ")->number(wav_frame_bytes_at, 2);
        stated != frame_bytes()) {
      reject(file_.name(), fmt::format("its header gives a frame of {} {}-byte samples {} bytes",
                                       format_.channels, format_.size, stated));
    }
    info_.type = format_.type;
    info_.records = whole_frames(file_.name(), wav_.data_bytes, frame_bytes(), info_.warnings);
    info_.channels = numbered_channels(format_.channels, format_.rate);
    for (Channel& channel : info_.channels) channel.gain = 1 / format_.full_scale();
    read_cues(wav_, format_.rate, request.raw.encoding, info_);
  }

  [[nodiscard]] const RecordingInfo& info() const noexcept override { return info_; }
  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    with_sample_type(format_.type, [&]<class T>(T) {
      const std::span samples(static_cast<T*>(block.column(0).data), count * format_.channels);
      samples_.read(first * format_.channels, samples.size(), samples.data());
      if constexpr (std::is_integral_v<T>) {
        const unsigned spare = format_.spare_bits();
        for (T& sample : samples) sample = static_cast<T>(sample >> spare);
      }
    });
    return count;
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    return make_wav_writer({info_, wav_, format_}, request, files);
  }

  [[nodiscard]] bool can_retime() const noexcept override { return true; }

  [[nodiscard]] std::unique_ptr<Writer> make_retimed_writer(const RecordingInfo& info,
                                                            std::uint64_t first_record,
                                                            const OutputRequest& request,
                                                            OutputFiles& files) const override {
    return make_wav_writer({info, wav_, format_, first_record}, request, files);
  }

 private:
  [[nodiscard]] std::size_t frame_bytes() const { return format_.channels * format_.size; }

  os::File file_;
  RecordingInfo info_;
  WavContainer wav_;
  SoundFormat format_;
  SoundSamples samples_;
  BlockShape shape_;
};

}  // namespace

std::unique_ptr<Reader> open_wav(const InputRequest& request) {
  return std::make_unique<WavReader>(request);
}

}  // namespace firth::formats
