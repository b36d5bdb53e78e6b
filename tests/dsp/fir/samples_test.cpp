// What happens to values: sample types, baselines, rounding, saturation, NaN and infinity.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "dsp/fir/harness.hpp"

namespace firth::test {
namespace {

using Samples = BackendTest;
FIRTH_RUN_ON(Samples, engines());

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array integer_types = {SampleType::int16, SampleType::uint16, SampleType::int32};

// A sinc cut off short, whose step response overshoots by about a tenth.
std::vector<double> ringing_low_pass() {
  std::vector<double> taps;
  for (int k = -20; k <= 20; ++k) {
    taps.push_back(k == 0 ? 0.25 : std::sin(std::numbers::pi * k / 4) / (std::numbers::pi * k));
  }
  return taps;
}

// Takes the mean of 33 frames off the middle one.
std::vector<double> mean_remover() {
  std::vector<double> taps(33, -1.0 / 33);
  taps[16] += 1;
  return taps;
}

std::vector<double> square_wave(Limits levels, std::size_t frames) {
  std::vector<double> wave(frames);
  for (std::size_t i = 0; i < frames; ++i) wave[i] = i % 100 < 50 ? levels.highest : levels.lowest;
  return wave;
}

TEST_P(Samples, EveryTypeGoesToEveryOther) {
  for (const SampleType in : sample_types) {
    for (const SampleType out : sample_types) {
      EXPECT_TRUE(
          passes(backend(), {.taps = random_taps(17),
                             .input = noise(17, 150, 9000, in == SampleType::uint16 ? 32'768 : 0),
                             .in_type = in,
                             .out_type = out,
                             .blocks = {75},
                             .in_arrangements = {Arrangement::planar, Arrangement::interleaved},
                             .out_arrangements = {Arrangement::interleaved, Arrangement::planar}}))
          << name_of(in) << " to " << name_of(out);
    }
  }
}

TEST_P(Samples, PrecisionCanBeForcedOnEveryType) {
  for (const SampleType type : sample_types) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
      EXPECT_TRUE(passes(backend(), {.taps = random_taps(17),
                                     .input = noise(9, 150, 9000, 20'000),
                                     .options = {.precision = precision},
                                     .in_type = type,
                                     .out_type = type}))
          << name_of(type) << " in precision " << static_cast<int>(precision);
    }
  }
}

TEST_P(Samples, RoundsToNearest) {
  const Job job{.taps = {0.999},
                .input = {{12, -12, 1, -1}},
                .in_type = SampleType::int16,
                .out_type = SampleType::int16};
  EXPECT_EQ(run(backend(), job).output, job.input);
}

TEST_P(Samples, AUnitTapReturnsEveryIntegerUnclipped) {
  for (const SampleType type : integer_types) {
    const auto [lowest, highest] = limits_of(type);
    Job job{.taps = {1},
            .input = noise(2, 500, (highest - lowest) / 2, (highest + lowest) / 2),
            .in_type = type,
            .out_type = type};
    for (double& value : job.input[0]) value = stored_as(type, value);
    job.input[1] = square_wave(limits_of(type), 500);
    const Outcome outcome = run(backend(), job);
    EXPECT_TRUE(outcome.output == job.input) << name_of(type);
    EXPECT_EQ(outcome.counts, std::vector<ChannelCounts>(2)) << name_of(type);
  }
}

TEST_P(Samples, OvershootIsSaturatedAndCountedPerChannel) {
  for (const SampleType type : integer_types) {
    for (const Precision precision : {Precision::automatic, Precision::float32}) {
      SCOPED_TRACE(testing::Message() << name_of(type) << " in " << static_cast<int>(precision));
      const double centre = type == SampleType::uint16 ? 32'768 : 0;
      Job job{.taps = ringing_low_pass(),
              .input = noise(11, 1000, 100, centre),
              .options = {.precision = precision},
              .in_type = type,
              .out_type = type,
              .blocks = {250},
              .out_arrangements = {Arrangement::interleaved, Arrangement::planar}};
      job.input[1] = job.input[10] = square_wave(limits_of(type), 1000);
      const Outcome outcome = run(backend(), job);
      EXPECT_TRUE(is_right(job, outcome));
      EXPECT_GT(outcome.counts[1].clipped, 100U);
      EXPECT_EQ(outcome.counts[0].clipped, 0U);
    }
  }
}

// A device that is not the stream's home is asked for its counts only if its output shows some.
TEST_P(Samples, ALoneClippedSampleIsCountedWhereverItLies) {
  for (const Arrangement arrangement : {Arrangement::interleaved, Arrangement::planar}) {
    for (const double spike : {20'000, -20'000}) {
      for (const std::size_t frame : {0, 6, 7, 13}) {
        Job job{.taps = {2},
                .input = noise(3, 28, 100),
                .in_type = SampleType::int16,
                .out_type = SampleType::int16,
                .blocks = {7},
                .out_arrangements = {arrangement}};
        const std::size_t channel = frame % 7 == 0 ? 0 : 2;
        job.input[channel][frame] = spike;
        EXPECT_EQ(run(backend(), job).counts[channel].clipped, 1U) << spike << " at " << frame;
      }
    }
  }
}

TEST_P(Samples, ValuesFarBeyondAnyIntegerSaturate) {
  for (const SampleType type : integer_types) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
      const Job job{.taps = {1},
                    .input = {std::vector(40, 1e20), std::vector(40, -1e20)},
                    .options = {.precision = precision},
                    .out_type = type};
      const Outcome outcome = run(backend(), job);
      const auto [lowest, highest] = limits_of(type);
      EXPECT_EQ(outcome.output, (Signal{std::vector(40, highest), std::vector(40, lowest)}));
      EXPECT_EQ(outcome.counts, std::vector(2, ChannelCounts{.clipped = 40}));
    }
  }
}

TEST_P(Samples, SaturationStopsShortOfTheMissingValue) {
  for (const SampleType type : integer_types) {
    for (const double missing : {limits_of(type).lowest, limits_of(type).highest}) {
      for (const Precision precision : {Precision::automatic, Precision::float32}) {
        const Job job{.taps = ringing_low_pass(),
                      .input = {square_wave(limits_of(type), 400)},
                      .options = {.precision = precision,
                                  .missing_value = static_cast<std::int32_t>(missing)},
                      .in_type = type,
                      .out_type = type};
        const Outcome outcome = run(backend(), job);
        EXPECT_TRUE(is_right(job, outcome)) << name_of(type) << ", missing " << missing;
        EXPECT_EQ(std::count(outcome.output[0].begin(), outcome.output[0].end(), missing), 0);
      }
    }
  }
}

TEST_P(Samples, Uint16IsOffsetBinary) {
  Job job{.taps = mean_remover(),
          .input = {std::vector<double>(331)},
          .options = {.phase = Phase::zero},
          .in_type = SampleType::uint16,
          .out_type = SampleType::uint16};
  // Three periods to a filter length pass unchanged, and reflection continues them at both ends.
  for (std::size_t i = 0; i < job.frames(); ++i) {
    job.input[0][i] = 32'768 + (100 * std::sin(2 * std::numbers::pi * static_cast<double>(i) / 11));
  }
  const Outcome outcome = run(backend(), job);
  ASSERT_TRUE(is_right(job, outcome));
  for (std::size_t i = 0; i < job.frames(); ++i) {
    ASSERT_NEAR(outcome.output[0][i], job.input[0][i], 1) << "frame " << i;
  }
}

TEST_P(Samples, ABaselineComesBackOnIntegersOnly) {
  Job job{.taps = {2},
          .input = {{110, 90}, {-45, -50}},
          .options = {.baseline = {100, -50}},
          .in_type = SampleType::int16,
          .out_type = SampleType::int16};
  EXPECT_EQ(run(backend(), job).output, (Signal{{120, 80}, {-40, -50}}));
  job.out_type = SampleType::float32;
  const Outcome outcome = run(backend(), job);
  EXPECT_TRUE(is_right(job, outcome));
  EXPECT_NEAR(outcome.output[0][1], -20, 1e-3);
}

TEST_P(Samples, ABaselineThatFloat32CannotHoldCostsNoAccuracy) {
  EXPECT_TRUE(
      passes(backend(), {.taps = ringing_low_pass(),
                         .input = noise(9, 300, 100, 33'000),
                         .options = {.baseline = std::vector(9, 33'000.3)},
                         .in_type = SampleType::uint16,
                         .blocks = {150},
                         .in_arrangements = {Arrangement::planar, Arrangement::interleaved}}));
}

TEST_P(Samples, PaddingAndTheZeroStateLieAtTheBaseline) {
  for (const Phase phase : {Phase::causal, Phase::zero}) {
    EXPECT_TRUE(passes(backend(), {.taps = random_taps(60),
                                   .input = noise(3, 20, 500, 10'000),
                                   .options = {.phase = phase, .baseline = {9999.3, 0, -250.5}},
                                   .in_type = SampleType::int16,
                                   .out_type = SampleType::int16}));
  }
}

TEST_P(Samples, IntegersStayWithinACountOnALargeOffset) {
  EXPECT_TRUE(passes(backend(), {.taps = mean_remover(),
                                 .input = noise(2, 800, 300, 700'000),
                                 .options = {.phase = Phase::zero},
                                 .in_type = SampleType::int32,
                                 .out_type = SampleType::int32}));
  EXPECT_TRUE(passes(backend(), {.taps = mean_remover(),
                                 .input = noise(1, 800, 300),
                                 .options = {.baseline = {-4e7 - 0.3}},
                                 .in_type = SampleType::int16,
                                 .out_type = SampleType::int16}));
}

TEST_P(Samples, ANanSpoilsExactlyTheOutputsThatItReaches) {
  Job job{.taps = random_taps(1001), .input = noise(2, 100'000), .judge_every = 97};
  job.input[1][54'321] = not_a_number;
  const Outcome outcome = run(backend(), job);
  ASSERT_TRUE(is_right(job, outcome));
  for (std::size_t frame = 0; frame < job.frames(); ++frame) {
    ASSERT_TRUE(std::isfinite(outcome.output[0][frame])) << "frame " << frame;
    ASSERT_EQ(std::isnan(outcome.output[1][frame]), frame >= 54'321 && frame < 54'321 + 1001)
        << "frame " << frame;
  }
}

// Non-finite values at both ends, in a run, alone, at a block's edge, and filling a channel.
Signal damaged_signal() {
  Signal signal = noise(10, 900, 1000);
  signal[0][0] = not_a_number;
  signal[1][899] = infinity;
  signal[2][7] = -infinity;
  signal[2][890] = not_a_number;
  std::fill_n(&signal[4][300], 150, not_a_number);
  signal[5][249] = infinity;
  signal[5][252] = -infinity;
  signal[7][500] = infinity;
  std::fill_n(signal[9].begin(), 900, not_a_number);
  return signal;
}

TEST_P(Samples, NansAndInfinitiesFollowPaddingAndDecimation) {
  for (const FirOptions& options : std::initializer_list<FirOptions>{
           {},
           {.decimate = 7},
           {.decimate = 100},
           {.phase = Phase::zero},
           {.phase = Phase::zero, .pad = Pad::edge, .precision = Precision::float64},
           {.phase = Phase::zero, .pad = Pad::zero, .decimate = 3}}) {
    EXPECT_TRUE(
        passes(backend(), {.taps = random_taps(41),
                           .input = damaged_signal(),
                           .options = options,
                           .blocks = {250, 3, 20},
                           .in_arrangements = {Arrangement::interleaved, Arrangement::planar}}))
        << "phase " << static_cast<int>(options.phase) << ", pad " << static_cast<int>(options.pad)
        << ", by " << options.decimate;
  }
}

// Enough channels and frames for the CPU to take them side by side, with some lanes to spare.
TEST_P(Samples, ANanStaysInItsOwnChannelAmongManyInterleaved) {
  for (const std::size_t decimate : {1, 3}) {
    for (const std::size_t filters : {1, 3}) {
      Job job{.taps = random_bank(41, 47, filters),
              .input = noise(47, 1200),
              .options = {.decimate = decimate},
              .in_arrangements = {Arrangement::interleaved},
              .out_arrangements = {Arrangement::interleaved}};
      job.input[9][500] = std::nan("");
      job.input[46][1199] = HUGE_VAL;
      EXPECT_TRUE(passes(backend(), job)) << decimate << ' ' << filters;
    }
  }
}

TEST_P(Samples, ANanReachesThroughTapsOfZero) {
  std::vector<double> taps(20);
  taps[9] = 1;
  EXPECT_TRUE(passes(backend(), {.taps = taps, .input = damaged_signal()}));
}

TEST_P(Samples, IntegersHoldTheMissingValueWhereTheResultIsNotFinite) {
  for (const SampleType type : integer_types) {
    for (const std::optional<std::int32_t> missing : {std::optional<std::int32_t>(), {12'345}}) {
      const Job job{.taps = random_taps(41),
                    .input = damaged_signal(),
                    .options = {.baseline = std::vector(10, 50.0), .missing_value = missing},
                    .out_type = type,
                    .blocks = {250},
                    .out_arrangements = {Arrangement::interleaved, Arrangement::planar}};
      const Outcome outcome = run(backend(), job);
      EXPECT_TRUE(is_right(job, outcome)) << name_of(type);
      EXPECT_EQ(outcome.counts[7].not_finite, 41U);
      EXPECT_EQ(outcome.output[7][520], missing.value_or(0));
    }
  }
}

}  // namespace
}  // namespace firth::test
