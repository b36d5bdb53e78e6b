#include "formats/wav/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "base/option_name.hpp"
#include "base/sample_dispatch.hpp"
#include "firth/error.hpp"
#include "formats/frames.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"
#include "formats/wav/metadata.hpp"

namespace firth::formats {
namespace {

class WavWriter final : public Writer {
 public:
  WavWriter(os::File& file, WavOutput output)
      : file_(file),
        wav_(std::move(output.wav)),
        format_(output.format),
        shape_(FrameArea{.type = output.block_type, .channels = format_.channels}.shape()),
        gain_(output.gain),
        scale_(std::move(output.scale)),
        warnings_(std::move(output.warnings)),
        is_length_open_(!output.frames),
        samples_(file, wav_.head().size(), 0, format_, wav_.order, SoundSamples::Mode::write),
        clipped_(format_.channels),
        peaks_(wav_.find("PEAK") == nullptr ? 0 : format_.channels) {
    file_.reserve(wav_.head().size() + wav_.data_bytes);
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  void write(const Block& block, std::size_t records) override {
    if (scale_) scale_->apply(block, records);
    with_sample_type(format_.type, [&]<class T>(T) {
      const std::size_t count = records * format_.channels;
      const std::span<T> samples = gain_ ? recoded<T>(block.column(0), count, *gain_)
                                         : std::span(static_cast<T*>(block.column(0).data), count);
      if constexpr (std::is_integral_v<T>) fit_to_storage(samples);
      if (!peaks_.empty()) note_peaks(samples);
      samples_.append(samples.size(), samples.data());
    });
    frames_ += records;
  }

  Outcome finish(std::vector<std::string>& warnings) override {
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
    if (is_length_open_) {
      wav_.resize(frames_ * format_.channels * format_.size);
      set_frame_count(wav_, frames_);
    }
    widen_valid_bits(wav_, bits_set_ >> format_.spare_bits(), 8 * format_.size);
    const double scale =
        std::ldexp(1 / format_.full_scale(), -static_cast<int>(format_.spare_bits()));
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
  std::span<T> recoded(ConstView results, std::size_t count, double gain) {
    recoded_.reserve(count * sizeof(T));
    const std::span samples(recoded_.as<T>(), count);
    with_real_type(results.type, [&]<class Float>(Float) {
      for (std::size_t i = 0; i < count; ++i) {
        double value = static_cast<const Float*>(results.data)[i] * gain;
        if constexpr (std::is_integral_v<T>) {
          const double whole = std::isfinite(value) ? std::nearbyint(value) : 0;
          value = std::clamp<double>(whole, std::numeric_limits<T>::min(),
                                     std::numeric_limits<T>::max());
          if (value != whole) ++clipped_[i % format_.channels];
        }
        samples[i] = static_cast<T>(value);
      }
    });
    return samples;
  }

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
  std::optional<double> gain_;
  std::optional<PhysicalScale> scale_;
  std::vector<std::string> warnings_;
  bool is_length_open_;
  SoundSamples samples_;
  AlignedBuffer recoded_;
  std::vector<std::atomic<std::uint64_t>> clipped_;  // A job asks while a block is being written.
  std::vector<Peak> peaks_;                          // Empty unless the file has a chunk for them.
  std::uint32_t bits_set_ = 0;
  std::uint64_t frames_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_wav(os::File& file, WavOutput output) {
  return std::make_unique<WavWriter>(file, std::move(output));
}

std::uint32_t whole_wav_rate(const OutputRequest& request, double rate) {
  const double whole = std::round(rate);
  if (whole >= 1 && whole <= INT32_MAX && std::abs(rate - whole) <= 1e-12 * rate)
    return static_cast<std::uint32_t>(whole);
  throw InvalidArgument(fmt::format(
      "{}: a WAV file's rate is a whole number of 31 bits, and {:.10g} Hz is not; choose "
      "another rate, or write .npy",
      request.path.string(), rate));
}

SoundFormat wav_format_with(const OutputRequest& request, const SoundFormat& format,
                            SampleType type) {
  if (const std::optional<SoundFormat> found = stored_as(format, type)) return *found;
  throw InvalidArgument(fmt::format("{}: WAV cannot hold {}; give {}, or write .npy",
                                    request.path.string(), name_of(type),
                                    option_name("out-dtype", "float32")));
}

std::unique_ptr<Writer> make_wav_writer(const WavSource& source, const OutputRequest& request,
                                        OutputFiles& files) {
  const RecordingInfo& info = source.info;
  require_file_output(info, request);
  const Ratio ratio = rate_ratio(info, request);
  const std::uint64_t frames = output_frames(info, request).value_or(0);
  WavOutput output{source.wav, source.format, frames};
  output.format.rate = whole_wav_rate(request, times(source.format.rate, ratio));
  if (request.type) output.format = wav_format_with(request, output.format, *request.type);
  const SoundFormat& format = output.format;
  const bool recoded = format.subtype != source.format.subtype;

  WavContainer& wav = output.wav;
  if (source.first_frame) delay_time_stamp(wav, *source.first_frame);
  if (ratio != Ratio{}) resample_chunks(wav, {info, request});
  if (source.first_frame) replace_cues(wav, info, request, output.warnings);
  if (recoded) set_coding(wav, format);
  add_wav_comment(wav, request.note.text);
  wav.resize(frames * format.channels * format.size);
  if (ratio != Ratio{} || recoded || source.first_frame || !info.warnings.empty() ||
      wav.magic != source.wav.magic) {
    set_frame_count(wav, frames);
  }

  const bool wide = format.type == SampleType::int32 || format.type == SampleType::float64;
  const SampleType results = wide ? SampleType::float64 : request.float_type;
  output.block_type = recoded ? results : format.type;
  if (recoded) output.gain = format.full_scale() / source.format.full_scale();
  return start_wav(files.add(request.path), std::move(output));
}

}  // namespace firth::formats
