// The cost model and the planner, on simulated devices and a simulated clock.
#include "schedule/planner.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "opencl/sandbox.hpp"

namespace firth::schedule {
namespace {

using Planning = test::Sandbox;

Profile cores() {
  return {Profile::Kind::native, "cpu", "simulated cores"};
}

Profile card(const char* key = "simulated card") {
  return {Profile::Kind::gpu, "gpu", key};
}

constexpr std::size_t planning_threads = 4;
constexpr Work block{Regime::fft, 1, 1e8, 1e7};
constexpr std::size_t block_units = 100;

// A stream of equal blocks on a machine whose devices take the given times for one, on all threads.
struct SimulatedStream {
  double cpu_block_seconds;
  double gpu_block_seconds;
  double gpu_start_seconds = 0.5;
  bool length_is_known = true;

  Planner planner{planning_threads, Policy::quickest, true};
  double now = 0;
  std::optional<double> opened_at;

  // A GPU's time does not depend on the threads that feed it.
  [[nodiscard]] double rate(const Seat& seat) const {
    const double cores_used = static_cast<double>(seat.threads) / planning_threads;
    return seat.member == 0 ? cores_used / cpu_block_seconds : 1 / gpu_block_seconds;
  }

  void run_block() {
    for (std::size_t left = block_units; left > 0;) {
      const Plan& plan = planner.choose(block.part(static_cast<double>(left) / block_units), left);
      const double part = static_cast<double>(plan.units) / block_units;
      double summed = 0;
      for (const Seat& seat : plan.seats) summed += rate(seat);
      if (plan.seats.size() > 1) planner.record_together(block.part(part), part / summed);
      for (const Seat& seat : plan.seats) {
        planner.record(seat, block.part(part * rate(seat) / summed), part / summed);
      }
      now += part / summed;
      left -= plan.units;
    }
  }

  Explanation run(std::size_t blocks) {
    planner.add(cores());
    bool joined = false;
    for (std::size_t left = blocks; left > 0; --left) {
      const Outlook outlook{length_is_known ? static_cast<double>(left - 1) : 0, length_is_known};
      if (planner.should_recruit(block, outlook)) opened_at = now;
      if (!joined && opened_at && now >= *opened_at + gpu_start_seconds) {
        planner.add(card());
        planner.end_recruiting();
        joined = true;
      }
      run_block();
    }
    return planner.explain();
  }
};

TEST_F(Planning, AJobThatEndsBeforeAGpuCouldOpenNeverOpensOne) {
  SimulatedStream stream{0.01, 0.001};
  const Explanation why = stream.run(60);
  EXPECT_FALSE(stream.opened_at);
  ASSERT_EQ(why.candidates.size(), 2U);
  EXPECT_TRUE(why.candidates[0].chosen);
  EXPECT_NEAR(why.candidates[0].predicted_seconds, 0.6, 0.01);
  EXPECT_GT(why.candidates[1].predicted_seconds, 0.6);
}

TEST_F(Planning, ALongJobStartsOnTheCoresAndMovesToAQuickGpu) {
  SimulatedStream stream{0.01, 0.0001};
  const Explanation why = stream.run(2000);
  EXPECT_LT(stream.opened_at.value(), 0.05);
  EXPECT_LT(stream.now, 0.8);  // 0.5 to open, and 0.2 for the rest.
  EXPECT_GT(why.shares.at(1).share, 0.95);
}

TEST_F(Planning, AStreamOfUnknownLengthOpensAGpuOnceItHasRunLongEnough) {
  SimulatedStream stream{
      .cpu_block_seconds = 0.01, .gpu_block_seconds = 0.001, .length_is_known = false};
  stream.run(2000);
  EXPECT_GT(stream.opened_at.value(), 0.8);  // A first start is taken to cost 1.5 s.
  EXPECT_LT(stream.opened_at.value(), 3);
}

TEST_F(Planning, EqualDevicesWorkTogether) {
  SimulatedStream stream{0.01, 0.01};
  const Explanation why = stream.run(2000);
  EXPECT_LT(stream.now, 0.75 * 20);  // At best 2/3: the cores give up half their threads.
  EXPECT_TRUE(why.candidates.back().chosen);
  EXPECT_EQ(why.candidates.back().devices, "cpu + gpu");
}

TEST_F(Planning, AGpuThatTurnsOutSlowIsLeftAlone) {
  SimulatedStream stream{0.01, 0.1};
  const Explanation why = stream.run(2000);
  EXPECT_LT(stream.now, 1.05 * 20);
  EXPECT_LT(why.shares.at(1).share, 0.01);
}

TEST_F(Planning, TheSecondRunOpensAGpuForAShorterJob) {
  SimulatedStream cold{0.01, 0.001};
  cold.run(120);
  EXPECT_FALSE(cold.opened_at);
  SimulatedStream first{0.01, 0.001};
  first.run(1000);
  first.planner.save();
  SimulatedStream second{0.01, 0.001};
  second.run(120);
  EXPECT_TRUE(second.opened_at);
}

TEST_F(Planning, AGpuThatWasSlowOnceIsTriedAgainOnlyOnALongJob) {
  SimulatedStream busy{0.01, 0.1};
  busy.run(1000);
  busy.planner.save();
  SimulatedStream brief{0.01, 0.001};
  brief.run(150);
  EXPECT_FALSE(brief.opened_at);
  SimulatedStream lengthy{0.01, 0.001};
  EXPECT_GT(lengthy.run(1000).shares.at(1).share, 0.8);
}

TEST_F(Planning, SeatsNeverHaveMoreThreadsThanAllowed) {
  Planner planner(5, Policy::everyone, false);
  for (const Profile& profile : {cores(), card("a"), card("b")}) planner.add(profile);
  std::size_t threads = 0;
  for (const Seat& seat : planner.choose(block, block_units).seats) threads += seat.threads;
  EXPECT_EQ(threads, 5U);
  planner.drop(1);
  EXPECT_EQ(planner.choose(block, block_units).seats.size(), 2U);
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
