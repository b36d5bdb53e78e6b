// The largest jobs, and the smallest ones that still reach every kernel.
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "dsp/fir/harness.hpp"

namespace firth::test {
namespace {

using dsp::Algorithm;

// The direct sum judges about 60 outputs of each channel.
Job long_job(std::size_t length, std::size_t channels, std::size_t block) {
  const std::size_t frames = length + (length / 4) + 5000;
  return {.taps = random_taps(length),
          .input = noise(channels, frames),
          .blocks = {block},
          .judge_every = (frames / 60) | 1};
}

// Floats on a device are filtered where they lie, several channels to a work-group.
Job interleaved_job(std::size_t length, std::size_t channels, std::size_t frames) {
  Job job{.taps = random_bank(length, channels, 3),
          .input = noise(channels, frames),
          .in_arrangements = {Arrangement::interleaved},
          .out_arrangements = {Arrangement::interleaved_with_gaps}};
  job.input.back()[frames / 2] = std::nan("");
  return job;
}

using LongTaps = BackendTest;
FIRTH_RUN_ON(LongTaps, engines());

TEST_P(LongTaps, Of4097) {
  for (const std::size_t block : {20'000, 700}) {
    Job job = long_job(4097, 2, block);
    job.taps = random_bank(4097, 2, 2);
    job.options.phase = Phase::zero;
    EXPECT_TRUE(passes(backend(), job)) << "blocks of " << block;
  }
}

TEST_P(LongTaps, Of6401DecimatedBy30) {
  Job job = long_job(6401, 3, 1500);
  job.options = {.phase = Phase::zero, .decimate = 30};
  job.judge_every = 1;
  EXPECT_TRUE(passes(backend(), job));
  job.blocks = {job.frames()};
  EXPECT_TRUE(passes(backend(), job));
}

TEST_P(LongTaps, OnInterleavedChannels) {
  for (const std::size_t length : {511, 1500}) {
    Job job = interleaved_job(length, 11, 30'000);
    job.blocks = {17'000};
    job.judge_every = 7;
    EXPECT_TRUE(passes(backend(), job)) << length << " taps";
    job.options = {.phase = Phase::zero, .decimate = 7};
    job.judge_every = 1;
    EXPECT_TRUE(passes(backend(), job)) << length << " taps, decimated";
  }
}

using VeryLongTaps = BackendTest;
FIRTH_RUN_ON(VeryLongTaps, engines({Algorithm::fft, Algorithm::partitioned}));

TEST_P(VeryLongTaps, Of33001) {
  for (const SampleType type : {SampleType::float32, SampleType::float64}) {
    const bool partitioned = backend().overrides.algorithm == Algorithm::partitioned;
    Job job = long_job(33'001, 2, partitioned ? 1000 : 30'000);
    job.in_type = job.out_type = type;
    job.input[1][4321] = std::nan("");
    EXPECT_TRUE(passes(backend(), job)) << name_of(type);
  }
}

std::vector<Backend> with_large_forms() {
  Backend backend = opencl_backend();
  backend.resident = true;
  backend.overrides.algorithm = Algorithm::large_fft;
  return {backend};
}

// Each has a first and a last block that are not whole, a NaN, and channels with different taps.
using LargeForms = BackendTest;
FIRTH_RUN_ON(LargeForms, with_large_forms());

TEST_P(LargeForms, InPartsOnInterleavedChannels) {
  for (const std::size_t length : {201, 511, 2047}) {
    Job job = interleaved_job(length, 27, 10'000);
    job.judge_every = 37;
    EXPECT_TRUE(passes(backend(), job)) << length << " taps";
  }
}

TEST_P(LargeForms, InPartsOnFramesThatDoNotStartOnSectors) {
  Job job = interleaved_job(31, 57, 5000);
  job.out_arrangements = {Arrangement::interleaved};
  job.judge_every = 7;
  EXPECT_TRUE(passes(backend(), job));
}

TEST_P(LargeForms, InPartsOnRows) {
  for (const std::size_t length : {2601, 8191}) {
    Job job{.taps = random_bank(length, 2, 2), .input = noise(2, 110'000), .judge_every = 301};
    job.options.decimate = length == 2601 ? 3 : 1;
    job.input[1][50'000] = std::nan("");
    EXPECT_TRUE(passes(backend(), job)) << length << " taps";
  }
}

// There are more blocks than the ring holds.
TEST_P(LargeForms, InARing) {
  Job job{.taps = random_bank(33'001, 26, 2), .input = noise(26, 190'000), .judge_every = 20'011};
  job.input[25][100'000] = std::nan("");
  EXPECT_TRUE(passes(backend(), job));
}

// The engine's own choices, which must keep these from costing N².
using HugeJobs = BackendTest;
FIRTH_RUN_ON(HugeJobs, (std::vector{native_backend(), opencl_backend()}));

TEST_P(HugeJobs, LongTapsOnBlocksOfEverySize) {
  Job job = long_job(33'001, 3, 30);
  EXPECT_TRUE(passes(backend(), job));
  job.blocks = {30, 30, 1, 9000, 200, 200, 200, 0, 4096};
  job.options.phase = Phase::zero;
  EXPECT_TRUE(passes(backend(), job));
}

TEST_P(HugeJobs, AMillionTapsOnBigBlocks) {
  Job job = long_job(1'000'000, 1, 700'000);
  job.options.phase = Phase::zero;
  EXPECT_TRUE(passes(backend(), job));
}

TEST_P(HugeJobs, AMillionTapsOnSmallBlocks) {
  EXPECT_TRUE(passes(backend(), long_job(1'000'000, 1, 1000)));
}

TEST_P(HugeJobs, TheMostTaps) {
  EXPECT_TRUE(passes(backend(), {.taps = random_taps(max_taps),
                                 .input = noise(1, 3000),
                                 .options = {.phase = Phase::zero, .pad = Pad::edge},
                                 .judge_every = 301}));
}

TEST_P(HugeJobs, TheMostChannels) {
  EXPECT_TRUE(passes(backend(), {.taps = random_taps(9),
                                 .input = noise(max_channels, 20, 20'000),
                                 .in_type = SampleType::int16,
                                 .out_type = SampleType::int16,
                                 .blocks = {13},
                                 .in_arrangements = {Arrangement::interleaved}}));
}

// The CPU writes these past its caches. The harness's blocks never start on a cache line.
TEST(AlignedArrays, ThatOutgrowTheCacheAreWrittenWholeAndNoFurther) {
  constexpr std::size_t channels = 48;
  constexpr std::size_t frames = 100'003;
  constexpr std::size_t samples = channels * frames;
  constexpr std::size_t echo = 100;
  std::vector<double> taps(echo + 1);
  taps.front() = 1;
  taps.back() = -0.5;
  std::vector<float> in(samples);
  for (std::size_t i = 0; i < samples; ++i) in[i] = static_cast<float>(i * i % 1009);
  const AlignedBuffer memory((samples + channels) * sizeof(float));
  const std::span out(memory.as<float>(), samples + channels);

  for (const Layout layout : {Layout::interleaved, Layout::planar}) {
    const View input = dense_view<void>(in.data(), SampleType::float32, channels, frames, layout);
    const auto x = [&](std::size_t i) {
      return *static_cast<const float*>(input.at(i % channels, i / channels));
    };
    std::ranges::fill(out, -7.0F);
    Fir fir(Taps(taps), {.channels = channels, .placement = {"cpu"}});
    ASSERT_EQ(fir.process(input, interleaved(out, channels)), frames);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < out.size(); ++i) {
      float expected = i < samples ? x(i) : -7;
      if (i < samples && i >= echo * channels) expected -= x(i - (echo * channels)) / 2;
      wrong += std::abs(out[i] - expected) < 0.01F ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0U);
  }
}

// Small enough for Oclgrind, which interprets every work-item.
using Tiny = BackendTest;
FIRTH_RUN_ON(Tiny, engines({Algorithm::direct, Algorithm::fft, Algorithm::partitioned}));

TEST_P(Tiny, InterleavedIntegers) {
  EXPECT_TRUE(passes(backend(), {.taps = random_bank(19, 3, 2),
                                 .input = noise(3, 130, 32'000),
                                 .options = {.phase = Phase::zero, .baseline = {1, 2, 3}},
                                 .in_type = SampleType::int16,
                                 .out_type = SampleType::int16,
                                 .blocks = {70},
                                 .in_arrangements = {Arrangement::interleaved},
                                 .out_arrangements = {Arrangement::interleaved_with_gaps}}));
}

TEST_P(Tiny, NanAndDecimation) {
  Job job{.taps = random_taps(19), .input = noise(2, 130), .options = {.decimate = 3}};
  job.blocks = {70};
  job.input[1][60] = std::nan("");
  EXPECT_TRUE(passes(backend(), job));
}

TEST_P(Tiny, NanInFloat64ToIntegers) {
  Job job{.taps = random_taps(19), .input = noise(1, 60, 1000), .in_type = SampleType::float64};
  job.out_type = SampleType::int32;
  job.input[0][20] = std::nan("");
  EXPECT_TRUE(passes(backend(), job));
}

using TinyTransforms = BackendTest;
FIRTH_RUN_ON(TinyTransforms, engines({Algorithm::fft}));

TEST_P(TinyTransforms, InSeveralPieces) {
  EXPECT_TRUE(passes(backend(), {.taps = random_taps(9), .input = noise(2, 3100)}));
}

TEST_P(TinyTransforms, OfInterleavedChannels) {
  EXPECT_TRUE(passes(backend(), interleaved_job(9, 3, 2100)));
  EXPECT_TRUE(passes(backend(), interleaved_job(300, 9, 2100)));
}

TEST_P(TinyTransforms, OfEverySize) {
  for (const std::size_t length : {100, 1600, 4100, 8200}) {
    Job job{.taps = random_taps(length), .input = noise(1, length + 100), .judge_every = 5};
    job.input[0][length + 50] = std::nan("");
    EXPECT_TRUE(passes(backend(), job)) << length << " taps";
  }
}

}  // namespace
}  // namespace firth::test
