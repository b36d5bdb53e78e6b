// A failure at each OpenCL call in turn: the right output or a clean error, no hang and no leak.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <thread>
#include <vector>

#include "dsp/fir/harness.hpp"
#include "firth/opencl.hpp"
#include "support/faulty_driver.hpp"
#include "support/taking_turns.hpp"

namespace firth::test {
namespace {

using dsp::Algorithm;

struct Scenario {
  const char* name;
  Algorithm algorithm;
  std::size_t taps;
  std::size_t frames;
  std::vector<std::size_t> blocks;
  std::size_t slice_samples = 700;

  friend void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }
};

class Faults : public testing::TestWithParam<Scenario> {
 protected:
  void SetUp() override {
    if (opencl_is_absent()) GTEST_SKIP() << "there is no OpenCL device";
    driver.emplace(device.emplace(select_device(opencl_backend().device)));

    // Nearly every run of frames clips, so work that is counted twice, or never, shows.
    const Scenario& scenario = GetParam();
    job.emplace(Job{.taps = random_taps(scenario.taps),
                    .input = noise(2, scenario.frames, 60'000),
                    .options = {.phase = Phase::zero, .placement = {.threads = 2}},
                    .out_type = SampleType::int16,
                    .blocks = scenario.blocks});
    job->input[1][scenario.frames / 2] = std::nan("");
  }

  // A large block is a few slices, which cross the bus on queues of their own.
  [[nodiscard]] static Backend with_scenario(Backend backend) {
    backend.overrides.algorithm = GetParam().algorithm;
    backend.overrides.slice_samples = GetParam().slice_samples;
    return backend;
  }

  // Whichever call fails, the job comes out right, and a device that was lost is told of once.
  void expect_whole_result(const Backend& backend) const {
    std::optional<Fir> fir;
    if (ends_in_device_error([&] { fir = make_fir(backend, *job); })) {
      // A name that matches no device is an error, whatever else was named.
      EXPECT_TRUE(FaultyDriver::so_far().is_listing()) << FaultyDriver::so_far();
      return;
    }
    const std::size_t about_the_taps = fir->warnings().size();
    const Outcome outcome = Feeder(backend, *job).finish(*fir);
    const FaultReport report = FaultyDriver::so_far();
    EXPECT_TRUE(is_right(*job, outcome)) << report;
    EXPECT_GE(fir->warnings().size() - about_the_taps, report.is_fatal() ? 1U : 0U) << report;
    EXPECT_LE(fir->warnings().size() - about_the_taps, report.hit() ? 1U : 0U) << report;
  }

  std::optional<Device> device;
  std::optional<FaultyDriver> driver;
  std::optional<Job> job;
};

INSTANTIATE_TEST_SUITE_P(, Faults,
                         testing::Values(Scenario{"large", Algorithm::fft, 21, 1300, {900}},
                                         Scenario{"live", Algorithm::direct, 5, 20, {7, 1}},
                                         Scenario{
                                             "partitioned", Algorithm::partitioned, 17, 30, {10}}),
                         testing::PrintToStringParamName());

// A caller who goes on after the error must not be given wrong output either.
TEST_P(Faults, OnTheOnlyDeviceAreCleanErrors) {
  const Backend backend = with_scenario(opencl_backend());
  const auto work = [&] {
    std::optional<Fir> fir;
    Feeder feeder(backend, *job);
    const auto go_on = [&] {
      if (!fir) fir = make_fir(backend, *job);
      EXPECT_TRUE(is_right(*job, feeder.finish(*fir))) << FaultyDriver::so_far();
    };
    const bool threw = ends_in_device_error(go_on);
    const FaultReport report = FaultyDriver::so_far();
    EXPECT_TRUE(threw ? report.hit() : !report.is_fatal()) << report;
    if (threw) static_cast<void>(ends_in_device_error(go_on));
  };
  EXPECT_GT(driver->sweep(work), 300U);
}

TEST_P(Faults, OfADeviceTakingTurnsCostOneWarning) {
  const Backend backend = with_scenario(shared_backend(Sharing::in_turns));
  EXPECT_GT(driver->sweep([&] { expect_whole_result(backend); }), 300U);
}

// The plan leaves a job this small to the cores, so these failures come as the device is opened.
TEST_P(Faults, OfADeviceStandingByCostOneWarning) {
  const Backend backend = with_scenario(shared_backend(Sharing::planned));
  EXPECT_GT(driver->sweep([&] { expect_whole_result(backend); }), 100U);
}

// Without this, the tests of seams could pass with one device doing everything.
TEST_P(Faults, AreAbsentWhenDevicesReallyTakeTurns) {
  const Backend backend = with_scenario(shared_backend(Sharing::in_turns));
  Fir fir = make_fir(backend, *job);
  EXPECT_TRUE(is_right(*job, Feeder(backend, *job).finish(fir)));
  const std::vector<DeviceShare> shares = fir.explain().shares;
  ASSERT_EQ(shares.size(), 2U);
  for (const DeviceShare& each : shares) {
    EXPECT_GT(each.share, 0.1) << each.device;
    EXPECT_FALSE(each.failed);
  }
}

// Devices that "auto" opens in the background join amid a signal, or fail before they can. The
// signal is repeated until one has done either.
TEST_P(Faults, OfADeviceThatJoinsLaterCostOneWarning) {
  const Backend backend =
      with_scenario({.device = "auto", .overrides = {.make_planner = taking_turns}});
  const std::size_t executors = 1 + devices().size();
  for (const char* function : {"", "clCreateContext", "clCreateKernel", "clCreateBuffer",
                               "clEnqueueNDRangeKernel", "clEnqueueReadBuffer"}) {
    const bool fails = *function != '\0';
    const FaultReport report = driver->run(fails ? Fault{.function = function} : no_fault, [&] {
      Fir fir = make_fir(backend, *job);
      const std::size_t about_the_taps = fir.warnings().size();
      const auto all_have_had_a_turn = [&] {
        return std::ranges::count_if(fir.explain().shares, [](const DeviceShare& each) {
                 return each.failed || each.share > 0;
               }) == static_cast<std::ptrdiff_t>(executors);
      };
      while (!all_have_had_a_turn() && !HasFailure()) {
        fir.reset();
        EXPECT_TRUE(is_right(*job, Feeder(backend, *job).finish(fir))) << function;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
      EXPECT_EQ(fir.warnings().size() - about_the_taps, fails ? 1U : 0U) << function;
    });
    EXPECT_EQ(report.leaks, 0) << function;
  }
}

using FaultsAmidALongBlock = Faults;
INSTANTIATE_TEST_SUITE_P(, FaultsAmidALongBlock,
                         testing::Values(Scenario{"fft", Algorithm::fft, 21, 200'000, {}, 2000}),
                         testing::PrintToStringParamName());

// Here the device and the cores work at the same time, and which calls are made depends on timing.
TEST_P(FaultsAmidALongBlock, CostOneWarning) {
  const Backend backend = with_scenario(shared_backend(Sharing::planned));
  std::size_t hits = 0;
  for (const char* function : {"clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clFlush"}) {
    for (const std::size_t call : {0, 1, 2, 3, 5, 8, 13}) {
      const FaultReport report =
          driver->run({.call = call, .function = function}, [&] { expect_whole_result(backend); });
      EXPECT_EQ(report.leaks, 0) << report;
      if (report.hit()) ++hits;
    }
  }
  RecordProperty("faults", static_cast<int>(hits));
  if (hits == 0) GTEST_SKIP() << "the cores were always done before the device could start";
}

}  // namespace
}  // namespace firth::test
