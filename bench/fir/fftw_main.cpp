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
#include <vector>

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

  /// Filters from zero state.
  void filter(ConstView in, View out) {
    if (in.frame_stride != 1) return filter_interleaved(in, out);
    const std::size_t step = size_ - overlap_;
    for (std::size_t channel = 0; channel < in.channels; channel += lanes()) {
      const std::size_t last = std::min(channel + lanes(), in.channels) - 1;
      for (std::size_t frame = 0, other = 0; frame < in.frames; frame = other + step) {
        const std::size_t count = std::min(step, in.frames - frame);
        const std::size_t history = std::min(overlap_, frame);
        // A channel with no partner pairs each block with the next, where the two are alike.
        const bool alike = history == overlap_ && frame + (2 * step) <= in.frames;
        other = form_ == Form::paired && last == channel && alike ? frame + step : frame;
        load(static_cast<const float*>(in.at(channel, frame - history)),
             static_cast<const float*>(in.at(last, other - history)), overlap_ - history,
             history + count);
        convolve();
        store(static_cast<float*>(out.at(channel, frame)), static_cast<float*>(out.at(last, other)),
              count);
      }
    }
  }

  [[nodiscard]] std::string description() const {
    return fmt::format("{}, 1 thread, {} points, {}", &fftwf_version[0], size_,
                       form_ == Form::real ? "real" : "blocks in pairs");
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

// Planning takes seconds, so plans are kept from job to job, and in a file from run to run.
using Convolvers = std::map<std::pair<std::size_t, Form>, Convolver>;

// Every likely size, in both forms.
std::vector<Convolver*> candidates(Convolvers& convolvers, const Job& job) {
  // Transforms that are longer than this leave every cache, and take minutes to plan.
  const std::size_t longest = std::max<std::size_t>(1 << 19, 4 * job.taps);
  const std::size_t last = std::bit_ceil(std::min({32 * job.taps, job.frames + job.taps, longest}));
  if (!job.plans.empty()) fftwf_import_wisdom_from_filename(job.plans.c_str());
  std::vector<Convolver*> all;
  for (std::size_t size = std::bit_ceil(job.taps * 5 / 4); all.empty() || size <= last; size *= 2) {
    for (const Form form : {Form::real, Form::paired}) {
      if (form == Form::real && job.layout != Layout::planar) continue;
      all.push_back(&convolvers.try_emplace({size, form}, size, form).first->second);
      if (!job.plans.empty()) fftwf_export_wisdom_to_filename(job.plans.c_str());
    }
  }
  return all;
}

// They take turns on a part of the job, and each one's quickest turn counts.
Convolver& fastest(const std::vector<Convolver*>& all, std::span<const double> taps, ConstView in,
                   View out) {
  constexpr std::size_t trial_samples = 1 << 22;
  constexpr int trial_rounds = 3;
  const std::size_t frames = std::min(in.frames, trial_samples);
  const std::size_t channels =
      std::min(in.channels, std::max<std::size_t>(trial_samples / frames, 2));
  const ConstView part = in.slice_channels(0, channels).slice_frames(0, frames);

  Convolver* best = all.front();
  double least = std::numeric_limits<double>::infinity();
  for (Convolver* convolver : all) convolver->set_taps(taps);
  for (int round = 0; round < trial_rounds; ++round) {
    for (Convolver* convolver : all) {
      const double seconds = seconds_of([&] { convolver->filter(part, out); });
      if (seconds < least) best = convolver;
      least = std::min(least, seconds);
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

  Convolver& convolver = fastest(candidates(convolvers, job), taps.filter(), input, output);
  poison(output);
  const double seconds = time_passes(job, [&] { convolver.filter(input, output); });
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
