// WAV: interleaved PCM or floating-point samples among other chunks. Full scale is 1.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/sample_dispatch.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/frames.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"
#include "formats/wav/metadata.hpp"
#include "formats/wav/sound.hpp"

namespace firth::formats {
namespace {

class WavWriter final : public Writer {
 public:
  /// `wav` already describes the output.
  WavWriter(os::File& file, WavContainer wav, const SoundFormat& format, BlockShape shape,
            double gain)
      : file_(file),
        wav_(std::move(wav)),
        format_(format),
        shape_(std::move(shape)),
        gain_(gain),
        samples_(file, wav_.head().size(), 0, format, wav_.order, SoundSamples::Mode::write),
        clipped_(format.channels),
        peaks_(wav_.find("PEAK") == nullptr ? 0 : format.channels) {
    file_.reserve(wav_.head().size() + wav_.data_bytes);
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  void write(const Block& block, std::size_t records) override {
    with_sample_type(format_.type, [&]<class T>(T) {
      const std::span samples(static_cast<T*>(block.column(0).data), records * format_.channels);
      if constexpr (std::is_integral_v<T>) fit_to_storage(samples);
      if (!peaks_.empty()) note_peaks(samples);
      samples_.append(samples.size(), samples.data());
    });
    frames_ += records;
  }

  Outcome finish(std::vector<std::string>& /*warnings*/) override {
    widen_valid_bits(wav_, bits_set_ >> format_.spare_bits(), 8 * format_.size);
    const double scale = std::ldexp(gain_, -static_cast<int>(format_.spare_bits()));
    for (std::size_t i = 0; i < peaks_.size(); ++i) {
      set_peak(wav_, i, static_cast<float>(peaks_[i].height * scale), peaks_[i].frame);
    }
    const std::string head = wav_.head();
    file_.write_at(0, bytes_of(head));
    file_.write_at(head.size() + wav_.data_bytes, bytes_of(wav_.tail()));
    return Outcome::complete;
  }

  [[nodiscard]] std::uint64_t clipped(std::size_t column) const noexcept override {
    return clipped_[column];
  }

 private:
  struct Peak {
    double height = 0;
    std::uint64_t frame = 0;
  };

  template <class T>
  void fit_to_storage(std::span<T> samples) {
    const unsigned spare = format_.spare_bits();
    const auto lowest = static_cast<T>(std::numeric_limits<T>::min() >> spare);
    const auto highest = static_cast<T>(std::numeric_limits<T>::max() >> spare);
    for (std::size_t i = 0; i < samples.size() && spare > 0; ++i) {
      const T held = std::clamp(samples[i], lowest, highest);
      if (held != samples[i]) ++clipped_[i % format_.channels];
      samples[i] = static_cast<T>(held << spare);
    }
    for (const T sample : samples) bits_set_ |= static_cast<std::uint32_t>(sample);
  }

  template <class T>
  void note_peaks(std::span<T> samples) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      Peak& peak = peaks_[i % peaks_.size()];
      const double height = std::abs(static_cast<double>(samples[i]));
      if (height > peak.height) peak = {height, frames_ + (i / peaks_.size())};
    }
  }

  os::File& file_;
  WavContainer wav_;
  SoundFormat format_;
  BlockShape shape_;
  double gain_;
  SoundSamples samples_;
  std::vector<std::uint64_t> clipped_;
  std::vector<Peak> peaks_;  // Empty unless the file has a chunk for them.
  std::uint32_t bits_set_ = 0;
  std::uint64_t frames_ = 0;
};

class WavReader final : public Reader {
 public:
  explicit WavReader(const os::Path& path)
      : file_(open_regular(path)),
        info_{.format = "WAV", .files = {path}},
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
    for (Channel& channel : info_.channels) {
      if (is_integer(format_.type))
        channel.gain = std::ldexp(2, -8 * static_cast<int>(format_.size));
    }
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
    require_file_output(info_, request);
    require_own_type(info_, request);
    if (format_.rate % request.decimate != 0) {
      throw InvalidArgument(
          fmt::format("{}: a WAV file's rate is a whole number, and {} Hz / {} is not; choose "
                      "another factor, or write .npy",
                      request.path.string(), format_.rate, request.decimate));
    }
    WavContainer wav = wav_;
    if (request.decimate > 1) decimate_chunks(wav, info_.records.value_or(0), request.decimate);
    add_wav_comment(wav, request.note.text);
    const std::uint64_t frames = output_frames(info_, request).value_or(0);
    wav.resize(frames * frame_bytes());
    if (request.decimate > 1 || !info_.warnings.empty() || wav.magic != wav_.magic) {
      set_frame_count(wav, frames);
    }
    return std::make_unique<WavWriter>(files.add(request.path), std::move(wav), format_, shape_,
                                       info_.channels.front().gain);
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
  return std::make_unique<WavReader>(request.path);
}

}  // namespace firth::formats
