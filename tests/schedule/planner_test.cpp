// The cost model and the planner, on simulated devices and a simulated clock.
#include "schedule/planner.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "opencl/sandbox.hpp"
#include "schedule/simulation.hpp"

namespace firth::schedule {
namespace {

using namespace simulation;  // NOLINT(*-using-namespace)

struct Cutting {
  std::size_t blocks = 1;
  std::size_t units = 100;
  std::size_t threads = 16;
  bool length_is_known = true;
  double sample_bytes = 2;
};

// `samples` in all, of which a core filters `core_rate` a second.
Stream tiles(double samples, double taps, double core_rate, Cutting cutting = {}) {
  constexpr double gpu_rate = 60e9;
  const double each = samples / static_cast<double>(cutting.blocks);
  const bool is_long = taps > 2048;
  return {.block = {is_long ? Regime::long_fft : Regime::fft, 1,
                    each * (5 + (std::log2(taps) * (is_long ? 2 : 1))),
                    each * 2 * cutting.sample_bytes},
          .units = cutting.units,
          .blocks = cutting.blocks,
          .length_is_known = cutting.length_is_known,
          .threads = cutting.threads,
          .core_seconds = each / core_rate,
          .gpu_seconds = each / gpu_rate};
}

// Blocks of 30 frames with 511 taps, which take the given times whatever the threads.
Stream live(double channels, std::size_t blocks, double cpu_seconds, double gpu_seconds) {
  return {.block = {Regime::small_blocks, 1, channels * 30 * 124, channels * 30 * 4},
          .blocks = blocks,
          .threads = 1,
          .core_seconds = cpu_seconds,
          .gpu_seconds = gpu_seconds};
}

Stream untold(Stream stream) {
  stream.length_is_known = false;
  return stream;
}

// Two threads, which are far slower than the GPU, for about this long.
Stream cpu_bound_for(double seconds) {
  return tiles(seconds * 0.4e9, 3301, 0.207e9,
               {.blocks = static_cast<std::size_t>(seconds * 20), .threads = 2});
}

double over_the_best(const Stream& stream, const Machine& machine = {}) {
  return run_auto(stream, machine).seconds /
         std::min(seconds_on_cores(stream, machine), seconds_on_gpu(stream, machine));
}

class Planning : public test::Sandbox {
 protected:
  static void use_the_gpu(const Machine& machine = {}) {
    for (int run = 0; run < 3; ++run) run_auto(cpu_bound_for(20), machine);
  }

  void empty_the_cache() const { remove_all(folder / "cache"); }
};

TEST_F(Planning, AJobThatEndsBeforeAGpuCouldOpenNeverOpensOne) {
  use_the_gpu();
  const Outcome outcome = run_auto(cpu_bound_for(0.3));
  EXPECT_FALSE(outcome.opened_at);
  ASSERT_EQ(outcome.why.candidates.size(), 2U);
  EXPECT_TRUE(outcome.why.candidates[0].chosen);
  EXPECT_NEAR(outcome.why.candidates[0].predicted_seconds, 0.3, 0.01);
  EXPECT_GT(outcome.why.candidates[1].predicted_seconds, 0.3);
}

TEST_F(Planning, ALongJobOpensAGpuAtOnceAndMovesToIt) {
  const Outcome outcome = run_auto(cpu_bound_for(20));
  EXPECT_EQ(outcome.opened_at, 0);
  EXPECT_GT(outcome.why.shares.at(1).share, 0.7);
}

TEST_F(Planning, JobsOfEveryKnownLengthAreCloseToTheBestDevice) {
  use_the_gpu();
  for (double samples = 1e7; samples < 3e10; samples *= 1.5) {
    for (const std::size_t threads : {1, 2, 16}) {
      for (const std::size_t blocks : {1, 40}) {
        const Cutting cutting{
            .blocks = blocks, .units = blocks == 1 ? 100U : 12U, .threads = threads};
        SCOPED_TRACE(testing::Message()
                     << samples << " samples in " << blocks << " on " << threads);
        EXPECT_LT(over_the_best(tiles(samples, 31, 0.6e9, cutting)), 1.1);
        EXPECT_LT(over_the_best(tiles(samples, 511, 0.4e9, cutting)), 1.1);
        EXPECT_LT(over_the_best(tiles(samples, 8191, 0.17e9, cutting)), 1.1);
      }
    }
  }
}

// What is lost is the GPU's wait for the unit that the cores have in hand.
TEST_F(Planning, ABlockOfFewUnitsDoesNotWaitToBeTimed) {
  use_the_gpu();
  const Stream stream = tiles(0x1p30, 33'001, 0.1e9, {.units = 11, .threads = 2});
  const Outcome outcome = run_auto(stream);
  EXPECT_EQ(outcome.opened_at, 0);
  EXPECT_LT(outcome.seconds, seconds_on_gpu(stream) + (seconds_on_cores(stream) / 11));
}

TEST_F(Planning, LiveStreamsOfKnownLengthAreCloseToTheBestDevice) {
  use_the_gpu();
  EXPECT_LT(over_the_best(live(384, 20'000, 162e-6, 85e-6)), 1.1);
  EXPECT_LT(over_the_best(live(384, 12'000, 135e-6, 45e-6)), 1.1);
  EXPECT_LT(over_the_best(live(64, 50'000, 10e-6, 45e-6)), 1.1);
}

TEST_F(Planning, StreamsOfUnknownLengthLoseOnlyTheirWaitForEvidence) {
  use_the_gpu();
  EXPECT_LT(over_the_best(untold(live(1536, 10'000, 470e-6, 82e-6))), 1.3);
  EXPECT_LT(over_the_best(untold(tiles(1e9, 8191, 0.31e9, {.blocks = 40, .threads = 2}))), 1.3);
  EXPECT_FALSE(run_auto(untold(live(384, 1000, 140e-6, 45e-6))).opened_at);
}

TEST_F(Planning, ASecondLargeBlockIsTakenForTheStartOfMany) {
  use_the_gpu();
  const auto slow_blocks = [](std::size_t blocks) {
    return untold(tiles(25e6 * static_cast<double>(blocks), 8191, 0.125e9,
                        {.blocks = blocks, .units = 12, .threads = 2}));
  };
  EXPECT_FALSE(run_auto(slow_blocks(1)).opened_at);
  EXPECT_LT(over_the_best(slow_blocks(40)), 1.15);
  for (std::size_t blocks = 2; blocks < 10; ++blocks) {
    EXPECT_LT(over_the_best(slow_blocks(blocks)), 1.6) << blocks;
  }
}

// No rule does much better for all lengths: a stream may end just as the GPU begins to open.
TEST_F(Planning, AStreamOfUnknownLengthNeverTakesTwiceAsLong) {
  use_the_gpu();
  for (double seconds = 0.1; seconds < 10; seconds *= 1.1) {
    EXPECT_LT(over_the_best(untold(cpu_bound_for(seconds))), 2) << seconds;
  }
}

TEST_F(Planning, WithAnEmptyCacheNoJobTakesTwiceAsLong) {
  const Machine cold{.compile_seconds = 2.35};
  for (double seconds = 0.1; seconds < 30; seconds *= 1.1) {
    for (const Stream& stream : {cpu_bound_for(seconds), untold(cpu_bound_for(seconds))}) {
      empty_the_cache();
      EXPECT_LT(over_the_best(stream, cold), 2) << seconds << ' ' << stream.length_is_known;
    }
  }
}

// The cores take a quarter longer over one unit than over a whole block, which would flatter a GPU.
TEST_F(Planning, ASlabsOverheadDoesNotOpenAGpuInVain) {
  use_the_gpu();
  Stream stream = tiles(0x1p30, 33'001, 0.22e9, {.units = 11});
  stream.block.repeated = stream.block.operations / 4 / 11;
  EXPECT_LT(over_the_best(stream), 1.1);
}

TEST_F(Planning, DevicesThatCrowdEachOtherDoNotWorkTogether) {
  use_the_gpu();
  for (const double core_rate : {0.35e9, 0.45e9, 0.55e9}) {
    const Cutting cutting{.blocks = 100, .units = 64, .sample_bytes = 4};
    EXPECT_LT(over_the_best(tiles(4e10, 33'001, core_rate, cutting)), 1.1) << core_rate;
  }
}

TEST_F(Planning, AModestGpuAndTheCoresWorkTogether) {
  Stream stream = tiles(1e11, 8191, 0.17e9, {.blocks = 100, .units = 384});
  stream.gpu_seconds = 0.4;  // As quick as the cores, and not for want of samples.
  const Machine roomy{.crowding = 1.1};
  const double alone = std::min(seconds_on_cores(stream), seconds_on_gpu(stream));
  EXPECT_LT(run_on_both(stream, roomy).seconds, alone / 1.2);
  const Outcome outcome = run_auto(stream, roomy);
  EXPECT_LT(outcome.seconds, alone / 1.2);
  EXPECT_TRUE(outcome.why.candidates.back().chosen);
  EXPECT_EQ(outcome.why.candidates.back().devices, "cpu + gpu");
}

TEST_F(Planning, AGpuThatTurnsOutSlowIsLeftAlone) {
  const Machine shared{.gpu_slowdown = [](double) { return 30; }};
  EXPECT_LT(run_auto(cpu_bound_for(60), shared).seconds,
            1.05 * seconds_on_cores(cpu_bound_for(60)));
}

TEST_F(Planning, AGpuWhoseTrialWasUnluckyIsTriedAgain) {
  use_the_gpu();
  const Machine busy_at_first{.gpu_slowdown = [](double now) { return now < 0.6 ? 8 : 1; }};
  const Stream stream = cpu_bound_for(40);
  EXPECT_LT(run_auto(stream, busy_at_first).seconds, 1.1 * seconds_on_gpu(stream));
}

TEST_F(Planning, AGpuThatSlowsDownMidwayGivesWayToTheCores) {
  use_the_gpu();
  const Machine busy_later{.gpu_slowdown = [](double now) { return now < 1 ? 1 : 30; }};
  EXPECT_LT(run_auto(cpu_bound_for(60), busy_later).seconds, 1.05 * 60);
}

TEST_F(Planning, TheSecondRunOpensAGpuForAShorterJob) {
  EXPECT_FALSE(run_auto(cpu_bound_for(1.2)).opened_at);
  use_the_gpu();
  EXPECT_TRUE(run_auto(cpu_bound_for(1.2)).opened_at);
}

TEST_F(Planning, AGpuThatWasSlowOnceIsTriedAgainOnlyOnALongJob) {
  use_the_gpu({.gpu_slowdown = [](double) { return 30; }});
  EXPECT_FALSE(run_auto(cpu_bound_for(1.2)).opened_at);
  EXPECT_LT(over_the_best(cpu_bound_for(2.5)), 1.1);
}

TEST_F(Planning, AGpuThatNeverOpensInTimeIsSoonLeftClosed) {
  use_the_gpu();
  const Machine slow_to_open{.open_seconds = 3};
  EXPECT_TRUE(run_auto(cpu_bound_for(1.2), slow_to_open).opened_at);
  run_auto(cpu_bound_for(1.2), slow_to_open);
  EXPECT_FALSE(run_auto(cpu_bound_for(1.2), slow_to_open).opened_at);
}

TEST_F(Planning, SeatsNeverHaveMoreThreadsThanAllowed) {
  const Stream stream = tiles(1e8, 511, 0.4e9);
  Planner planner(5, Policy::everyone, false);
  for (const Profile& profile : {cores(), card("a"), card("b")}) planner.add(profile);
  std::size_t threads = 0;
  for (const Participant& participant : planner.choose(stream.block, stream.units).participants)
    threads += participant.threads;
  EXPECT_EQ(threads, 5U);
  planner.drop(1);
  EXPECT_EQ(planner.choose(stream.block, stream.units).participants.size(), 2U);
}

TEST_F(Planning, CostsAreKeptByDeviceAndDamageLeavesThePriors) {
  save_costs(card(), {.open_seconds = 7});
  EXPECT_EQ(load_costs(card()).open_seconds, 7);
  EXPECT_EQ(load_costs(card("another driver")).open_seconds, Costs{}.open_seconds);

  const Path entry = *std::filesystem::directory_iterator(folder / "cache" / "costs");
  std::fstream(entry, std::ios::in | std::ios::out | std::ios::binary).put('!');
  EXPECT_EQ(load_costs(card()).open_seconds, Costs{}.open_seconds);
  save_costs(card(), {.open_seconds = 7});
  resize_file(entry, 20);
  EXPECT_EQ(load_costs(card()).open_seconds, Costs{}.open_seconds);
}

TEST(Learner, DropsTheFirstSampleAndLoneOutliers) {
  Learner learner;
  Parts factors = Costs::as_the_prior;
  const auto after = [&](double seconds) {
    learner.observe({.compute = 1}, seconds, factors);
    return factors.compute;
  };
  EXPECT_DOUBLE_EQ(after(50), 1);
  EXPECT_DOUBLE_EQ(after(3), 3);
  EXPECT_DOUBLE_EQ(after(30), 3);
  EXPECT_DOUBLE_EQ(after(3), 3);
  EXPECT_DOUBLE_EQ(after(30), 3);
  EXPECT_DOUBLE_EQ(after(30), 30);
  EXPECT_EQ(factors.transfer, 1);
}

}  // namespace
}  // namespace firth::schedule
