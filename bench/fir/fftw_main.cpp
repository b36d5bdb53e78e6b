// The CPU peer: overlap-save on FFTW, on one core, in the fastest size and form that a trial finds.
//
// FFTW is under the GPL, so it is linked into this program alone.
#include <fftw3.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "base/aligned_buffer.hpp"
#include "fir/job.hpp"
#include "fir/samples.hpp"
#include "fir/timing.hpp"
#include "firth/error.hpp"

// FFTW picks its instruction set at run time, so the loops around it do too.
#if defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_INSTRUCTION_SET __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_INSTRUCTION_SET
#endif

namespace firth::bench {
namespace {

// How blocks of real samples are handed to FFTW.
enum class Form : std::uint8_t {
  real,    // One, to the real transforms.
  paired,  // Two, as the real and imaginary parts of a complex one.
};

FOR_EACH_INSTRUCTION_SET
void multiply(float* __restrict bins, const float* __restrict response, std::size_t count) {
  for (std::size_t i = 0; i < 2 * count; i += 2) {
    const float real = (bins[i] * response[i]) - (bins[i + 1] * response[i + 1]);
    bins[i + 1] = (bins[i] * response[i + 1]) + (bins[i + 1] * response[i]);
    bins[i] = real;
  }
}

FOR_EACH_INSTRUCTION_SET
void zip(const float* a, const float* b, float* __restrict pairs, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    pairs[2 * i] = a[i];
    pairs[(2 * i) + 1] = b[i];
  }
}

FOR_EACH_INSTRUCTION_SET
void unzip(const float* __restrict pairs, float* a, float* b, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    a[i] = pairs[2 * i];
    b[i] = pairs[(2 * i) + 1];
  }
}

// Circular convolution of one size and form.
class Convolver {
 public:
  Convolver(std::size_t size, Form form)
      : size_(size),
        form_(form),
        bins_(form == Form::real ? (size / 2) + 1 : size),
        signal_(size * sizeof(fftwf_complex)),
        spectrum_(bins_ * sizeof(fftwf_complex)),
        response_(bins_ * sizeof(fftwf_complex)) {
    const int n = static_cast<int>(size);
    auto* const pairs = signal_.as<fftwf_complex>();
    auto* const spectrum = spectrum_.as<fftwf_complex>();
    constexpr unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT;
    if (form == Form::real) {
      forward_.reset(fftwf_plan_dft_r2c_1d(n, signal(), spectrum, flags));
      inverse_.reset(fftwf_plan_dft_c2r_1d(n, spectrum, signal(), flags));
    } else {
      forward_.reset(fftwf_plan_dft_1d(n, pairs, spectrum, FFTW_FORWARD, flags));
      inverse_.reset(fftwf_plan_dft_1d(n, spectrum, pairs, FFTW_BACKWARD, flags));
    }
  }

  void set_taps(std::span<const double> taps) {
    overlap_ = taps.size() - 1;
    std::fill_n(signal(), 2 * size_, 0.0F);
    for (std::size_t k = 0; k < taps.size(); ++k) {
      signal()[k * lanes()] = static_cast<float>(taps[k] / static_cast<double>(size_));
    }
    fftwf_execute(forward_.get());
    std::copy_n(spectrum_.as<float>(), 2 * bins_, response_.as<float>());
  }

  /// Filters from zero state. A planar channel that is left over is paired with itself.
  void filter(ConstView in, View out) {
    if (in.frame_stride != 1) return filter_interleaved(in, out);
    for (std::size_t channel = 0; channel < in.channels; channel += lanes()) {
      const std::size_t last = std::min(channel + lanes(), in.channels) - 1;
      for (std::size_t frame = 0; frame < in.frames; frame += size_ - overlap_) {
        const std::size_t count = std::min(size_ - overlap_, in.frames - frame);
        const std::size_t history = std::min(overlap_, frame);
        load(static_cast<const float*>(in.at(channel, frame - history)),
             static_cast<const float*>(in.at(last, frame - history)), overlap_ - history,
             history + count);
        convolve();
        store(static_cast<float*>(out.at(channel, frame)), static_cast<float*>(out.at(last, frame)),
              count);
      }
    }
  }

  [[nodiscard]] std::string description() const {
    return fmt::format("{}, 1 thread, {} points, {}", &fftwf_version[0], size_,
                       form_ == Form::real ? "real" : "channels in pairs");
  }

 private:
  using Plan = std::unique_ptr<fftwf_plan_s, decltype(&fftwf_destroy_plan)>;

  [[nodiscard]] std::size_t lanes() const { return form_ == Form::real ? 1 : 2; }
  [[nodiscard]] float* signal() const { return signal_.as<float>(); }

  // Two neighbouring channels are a complex signal as they lie. They go in strips, so that a
  // block's cache lines serve all the pairs in them.
  void filter_interleaved(ConstView in, View out) {
    constexpr std::size_t strip = 32;
    for (std::size_t first = 0; first < in.channels; first += strip) {
      for (std::size_t frame = 0; frame < in.frames; frame += size_ - overlap_) {
        const std::size_t count = std::min(size_ - overlap_, in.frames - frame);
        const std::size_t history = std::min(overlap_, frame);
        for (std::size_t c = first; c < std::min(first + strip, in.channels); c += 2) {
          std::fill_n(signal(), 2 * (overlap_ - history), 0.0F);
          std::fill(signal() + (2 * (overlap_ + count)), signal() + (2 * size_), 0.0F);
          copy_pairs(static_cast<const float*>(in.at(c, frame - history)), in.frame_stride,
                     signal() + (2 * (overlap_ - history)), 2, history + count);
          convolve();
          copy_pairs(signal() + (2 * overlap_), 2, static_cast<float*>(out.at(c, frame)),
                     out.frame_stride, count);
        }
      }
    }
  }

  static void copy_pairs(const float* from, std::size_t from_stride, float* to,
                         std::size_t to_stride, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(to + (i * to_stride), from + (i * from_stride), 2 * sizeof(float));
    }
  }

  void convolve() {
    fftwf_execute(forward_.get());
    multiply(spectrum_.as<float>(), response_.as<float>(), bins_);
    fftwf_execute(inverse_.get());
  }

  // Puts `count` samples at `first`, with zeros around them.
  void load(const float* a, const float* b, std::size_t first, std::size_t count) {
    std::fill_n(signal(), first * lanes(), 0.0F);
    std::fill(signal() + ((first + count) * lanes()), signal() + (size_ * lanes()), 0.0F);
    if (form_ == Form::real) {
      std::copy_n(a, count, signal() + first);
    } else {
      zip(a, b, signal() + (2 * first), count);
    }
  }

  void store(float* a, float* b, std::size_t count) const {
    if (form_ == Form::real) {
      std::copy_n(signal() + overlap_, count, a);
    } else {
      unzip(signal() + (2 * overlap_), a, b, count);
    }
  }

  std::size_t size_;
  Form form_;
  std::size_t bins_;
  std::size_t overlap_ = 0;
  AlignedBuffer signal_;
  AlignedBuffer spectrum_;
  AlignedBuffer response_;
  Plan forward_{nullptr, fftwf_destroy_plan};
  Plan inverse_{nullptr, fftwf_destroy_plan};
};

// Planning takes seconds, so plans are kept from job to job.
using Convolvers = std::map<std::pair<std::size_t, Form>, Convolver>;

// Tries every likely size in both forms on a part of the job.
Convolver& fastest(Convolvers& convolvers, std::span<const double> taps, ConstView in, View out) {
  constexpr std::size_t trial_samples = 1 << 22;
  const std::size_t frames = std::min(in.frames, trial_samples);
  const std::size_t channels =
      std::min(in.channels, std::max<std::size_t>(trial_samples / frames, 2));
  const ConstView part = in.slice_channels(0, channels).slice_frames(0, frames);
  const std::size_t largest = std::bit_ceil(std::min(32 * taps.size(), frames + taps.size()));

  Convolver* best = nullptr;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t size = std::bit_ceil(taps.size() * 5 / 4); !best || size <= largest; size *= 2) {
    for (const Form form : {Form::real, Form::paired}) {
      if (form == Form::real && in.frame_stride != 1) continue;
      Convolver& convolver = convolvers.try_emplace({size, form}, size, form).first->second;
      convolver.set_taps(taps);
      const double seconds = median_seconds(0, [&] { convolver.filter(part, out); });
      if (seconds < least) {
        least = seconds;
        best = &convolver;
      }
    }
  }
  return *best;
}

Outcome run_fftw(const Job& job, Convolvers& convolvers) {
  const bool pairs_up = job.layout == Layout::planar || job.channels % 2 == 0;
  if (!pairs_up || job.input_type != SampleType::float32 ||
      job.output_type != SampleType::float32 || job.per_channel || job.block != 0 ||
      job.decimate != 1 || job.placement.threads != 1) {
    throw InvalidArgument(
        "this peer filters whole float32 arrays with shared taps, and interleaved ones in pairs of "
        "channels");
  }
  const Taps taps = random_taps(job);
  const AlignedBuffer input_memory(input_bytes(job));
  const AlignedBuffer output_memory(output_bytes(job));
  const View input = input_view(job, input_memory.data());
  const View output = output_view(job, output_memory.data());
  fill_with_noise(input);

  Convolver& convolver = fastest(convolvers, taps.filter(), input, output);
  poison(output);
  const double seconds = median_seconds(job.seconds, [&] { convolver.filter(input, output); });
  return {seconds, check_output(job, taps, input, output, 0), convolver.description()};
}

}  // namespace
}  // namespace firth::bench

int main(int argc, char** argv) {
  namespace bench = firth::bench;
  bench::Convolvers convolvers;
  return bench::run_jobs(argc, argv, "Times overlap-save on FFTW and checks its output.",
                         [&](const bench::Job& job) { return bench::run_fftw(job, convolvers); });
}
