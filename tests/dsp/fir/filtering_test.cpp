// What is computed: convolution, its accuracy, phase, padding and decimation.
#include <cmath>
#include <vector>

#include "dsp/fir/harness.hpp"

namespace firth::test {
namespace {

using Filtering = BackendTest;
FIRTH_RUN_ON(Filtering, engines());

// These expected values were worked out by hand, so they hold the direct sum to the contract too.
void expect_output(const Backend& backend, const Job& job, const std::vector<double>& expected) {
  const Outcome outcome = run(backend, job);
  EXPECT_TRUE(is_right(job, outcome));
  ASSERT_EQ(outcome.output[0].size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(outcome.output[0][i], expected[i], 0.01) << "frame " << i;
  }
}

TEST_P(Filtering, ConvolvesAndDoesNotCorrelate) {
  expect_output(backend(), {.taps = {1, 10, 100}, .input = {{1, 2, 3, 0}}}, {1, 12, 123, 230});
  EXPECT_TRUE(passes(backend(), {.taps = random_taps(50), .input = noise(2, 700)}));
}

TEST_P(Filtering, PadsEachEnd) {
  Job job{.taps = {1, 10, 100}, .input = {{3, 5, 6}}, .options = {.phase = Phase::zero}};
  expect_output(backend(), job, {135, 356, 567});
  job.options.pad = Pad::edge;
  expect_output(backend(), job, {335, 356, 566});
  job.options.pad = Pad::zero;
  expect_output(backend(), job, {35, 356, 560});
}

TEST_P(Filtering, ReflectsOnceAndThenPadsWithZeros) {
  // The padded signal is 0 0 1 | 3 5 | 7 0 0.
  expect_output(
      backend(),
      {.taps = {1, 2, 3, 4, 5, 6, 7}, .input = {{3, 5}}, .options = {.phase = Phase::zero}},
      {46, 62});
}

TEST_P(Filtering, EvenTapsKeepHalfAFrameOfDelay) {
  // The padded signal is 0 1 | 3 5 6 | 7.
  expect_output(
      backend(),
      {.taps = {1, 10, 100, 1000}, .input = {{3, 5, 6}}, .options = {.phase = Phase::zero}},
      {135, 1356, 3567});
}

TEST_P(Filtering, DecimatesAfterRemovingTheDelay) {
  Job job{.taps = {1, 10, 100}, .input = {{1, 2, 3, 4, 5}}, .options = {.decimate = 2}};
  expect_output(backend(), job, {1, 123, 345});
  job.options.phase = Phase::zero;
  expect_output(backend(), job, {12, 234, 456});
}

TEST_P(Filtering, BlockCutsLeaveNoMarkAtTheJoins) {
  for (const Phase phase : {Phase::causal, Phase::zero}) {
    Job job{.taps = random_taps(101), .input = noise(3, 3100), .options = {.phase = phase}};
    const Outcome whole = run(backend(), job);
    job.blocks = {1, 7, 0, 1000};
    const Outcome cut = run(backend(), job);
    EXPECT_TRUE(is_right(job, whole));
    ASSERT_TRUE(is_right(job, cut));
    for (std::size_t frame = 0; frame < job.frames(); ++frame) {
      ASSERT_NEAR(cut.output[2][frame], whole.output[2][frame], 4e-6) << "frame " << frame;
    }
  }
}

TEST_P(Filtering, TakesOneFrameAtATime) {
  for (const std::size_t length : {40, 41}) {
    EXPECT_TRUE(passes(backend(), {.taps = random_taps(length),
                                   .input = noise(2, 150),
                                   .options = {.phase = Phase::zero},
                                   .blocks = {1}}));
  }
}

TEST_P(Filtering, TakesSignalsShorterThanTheTaps) {
  for (const std::size_t frames : {0, 1, 2, 5, 50, 51, 52, 100}) {
    Job job{.taps = random_taps(101), .input = noise(2, frames)};
    EXPECT_TRUE(passes(backend(), job)) << frames << " frames";
    for (const Pad pad : {Pad::reflect, Pad::edge, Pad::zero}) {
      job.options = {.phase = Phase::zero, .pad = pad};
      EXPECT_TRUE(passes(backend(), job)) << frames << " frames, pad " << static_cast<int>(pad);
    }
  }
}

TEST_P(Filtering, TakesEveryShortLength) {
  for (std::size_t length = 1; length <= 34; ++length) {
    EXPECT_TRUE(passes(backend(), {.taps = random_taps(length), .input = noise(1, 290 + length)}))
        << length << " taps";
  }
}

TEST_P(Filtering, TakesAnyNumberOfChannelsInBothLayouts) {
  for (const std::size_t channels : {1, 7, 8, 9, 385, 1540}) {
    for (const Arrangement layout : {Arrangement::planar, Arrangement::interleaved}) {
      EXPECT_TRUE(passes(backend(), {.taps = random_taps(19),
                                     .input = noise(channels, channels < 100 ? 900 : 70),
                                     .in_arrangements = {layout},
                                     .out_arrangements = {layout}}))
          << channels << " channels, " << name_of(layout);
    }
  }
}

// The CPU sums these where they lie, in a way that depends on what divides the channel count.
TEST_P(Filtering, TakesShortTapsOnInterleavedFloats) {
  for (const std::size_t channels : {2, 3, 4, 12, 32}) {
    for (const std::size_t length : {1, 6, 31, 40}) {
      const SampleType type = length % 2 == 0 ? SampleType::float64 : SampleType::float32;
      Job job{.taps = random_taps(length),
              .input = noise(channels, 800),
              .in_type = type,
              .out_type = type,
              .blocks = {400},
              .in_arrangements = {Arrangement::interleaved},
              .out_arrangements = {Arrangement::interleaved}};
      job.input[1][150] = std::nan("");
      EXPECT_TRUE(passes(backend(), job)) << channels << " channels, " << length << " taps";
    }
  }
}

TEST_P(Filtering, TakesEveryArrangementToEveryOther) {
  // Lists whose lengths share no factor bring every pair together.
  Job job{.taps = random_taps(23),
          .input = noise(19, 56 * 37, 5000),
          .options = {.phase = Phase::zero},
          .blocks = {37},
          .in_arrangements = {arrangements.begin(), arrangements.end()},
          .out_arrangements = {arrangements.begin(), arrangements.end()}};
  job.out_arrangements.push_back(Arrangement::interleaved);
  for (const SampleType type : {SampleType::int16, SampleType::float32, SampleType::float64}) {
    job.in_type = job.out_type = type;
    EXPECT_TRUE(passes(backend(), job)) << name_of(type);
  }
}

TEST_P(Filtering, GivesEachChannelItsOwnTaps) {
  for (const std::size_t distinct : {1, 3, 21}) {
    EXPECT_TRUE(passes(backend(), {.taps = random_bank(45, 21, distinct),
                                   .input = noise(21, 600),
                                   .in_arrangements = {Arrangement::interleaved}}))
        << distinct << " distinct filters";
  }
}

TEST_P(Filtering, DecimatesByAnyFactor) {
  for (const std::size_t factor :
       std::initializer_list<std::size_t>{2, 3, 8, 30, 61, 62, 500, 5000, max_taps}) {
    for (const Phase phase : {Phase::causal, Phase::zero}) {
      EXPECT_TRUE(passes(backend(), {.taps = random_taps(61),
                                     .input = noise(3, 2501),
                                     .options = {.phase = phase, .decimate = factor},
                                     .blocks = {211, 1, 0, 29, 1500}}))
          << "by " << factor << ", phase " << static_cast<int>(phase);
    }
  }
}

TEST_P(Filtering, DecimatesInterleavedBlocksThatReachIntoTheLast) {
  for (const std::size_t channels : {2, 5, 35}) {
    EXPECT_TRUE(passes(backend(), {.taps = random_taps(201),
                                   .input = noise(channels, 2000, 5000),
                                   .options = {.decimate = 7},
                                   .in_type = SampleType::int16,
                                   .blocks = {703},
                                   .in_arrangements = {Arrangement::interleaved}}))
        << channels << " channels";
  }
}

TEST_P(Filtering, MeetsTheAccuracyBounds) {
  for (const SampleType type : {SampleType::float32, SampleType::float64}) {
    for (const std::size_t length : {31, 127, 511, 2047}) {
      EXPECT_TRUE(passes(backend(), {.taps = random_taps(length),
                                     .input = noise(1, 12'000),
                                     .in_type = type,
                                     .out_type = type,
                                     .judge_every = 7}))
          << length << " taps, " << name_of(type);
    }
  }
}

TEST_P(Filtering, KeepsAQuietChannelAccurateBesideALoudOne) {
  Job job{.taps = random_taps(101), .input = noise(4, 1500)};
  for (const std::size_t channel : {0, 3}) {
    for (double& value : job.input[channel]) value *= 1e6;
  }
  EXPECT_TRUE(passes(backend(), job));
  job.in_arrangements = job.out_arrangements = {Arrangement::interleaved};
  EXPECT_TRUE(passes(backend(), job));
}

TEST_P(Filtering, KeepsItsAccuracyInAnyUnit) {
  for (const double amplitude : {1e-15, 1e15}) {
    EXPECT_TRUE(passes(backend(), {.taps = random_taps(70), .input = noise(2, 600, amplitude)}));
  }
}

// A harness that passes everything would go unnoticed.
TEST(Harness, RejectsWrongResults) {
  Job job{.taps = {1, 1}, .input = {{100, 200, 32'600}}};
  const auto accepts = [&](std::vector<double> output, ChannelCounts counts = {}) -> bool {
    return is_right(job, {{std::move(output)}, {counts}, Precision::float32});
  };
  EXPECT_TRUE(accepts({100, 300, 32'800}));
  EXPECT_FALSE(accepts({100, 300.2, 32'800}));
  EXPECT_FALSE(accepts({100, std::nan(""), 32'800}));
  EXPECT_FALSE(accepts({100, 300}));

  job.out_type = SampleType::int16;
  EXPECT_TRUE(accepts({100, 300, 32'767}, {.clipped = 1}));
  EXPECT_FALSE(accepts({100, 301, 32'767}, {.clipped = 1}));
  EXPECT_FALSE(accepts({100, 300, -32'736}, {.clipped = 1}));
  EXPECT_FALSE(accepts({100, 300, 32'767}));
}

TEST(Harness, NoticesAStrayWrite) {
  Block block(SampleType::float32, Arrangement::interleaved_with_gaps, 2, 2);
  static_cast<float*>(block.view().data)[2] = 0;
  Signal signal;
  EXPECT_THROW(block.drain_into(signal, 2), std::runtime_error);
}

}  // namespace
}  // namespace firth::test
