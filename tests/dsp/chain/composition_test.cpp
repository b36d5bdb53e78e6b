// Any order of filters, decimation, alignment and references, on any channels, against plain sums.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

#include "dsp/fir/direct_sum.hpp"
#include "dsp/fir/harness.hpp"
#include "dsp/support/allocations.hpp"
#include "dsp/support/chains.hpp"
#include "firth/opencl.hpp"
#include "support/errors.hpp"
#include "support/faulty_driver.hpp"

namespace firth::test {
namespace {

using Indices = std::vector<std::size_t>;

Indices picks_of(const Step& step, std::size_t channels) {
  Indices picks(step.pick.empty() ? channels : 0);
  std::iota(picks.begin(), picks.end(), 0);
  for (const std::string& name : step.pick) picks.push_back(std::stoul(name));
  return picks;
}

std::vector<double> summed(std::span<const double> taps, const std::vector<double>& row,
                           Phase phase, Pad pad, std::size_t decimate) {
  const DirectSum sum(taps, row, phase, pad);
  std::vector<double> result;
  for (std::size_t frame = 0; frame < row.size(); frame += decimate)
    result.push_back(sum.at(frame));
  return result;
}

void subtract_reference(Signal& signal, const Indices& picks, Statistic statistic) {
  for (std::size_t frame = 0; frame < signal.front().size(); ++frame) {
    std::vector<double> values;
    for (const std::size_t pick : picks) values.push_back(signal[pick][frame]);
    std::ranges::sort(values);
    const std::size_t n = values.size();
    const double reference =
        statistic == Statistic::median
            ? (values[(n - 1) / 2] + values[n / 2]) / 2
            : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(n);
    for (const std::size_t pick : picks) signal[pick][frame] -= reference;
  }
}

// For steps whose taps are given, and whose phase and padding are set.
Signal expected_of(const ChainJob& job) {
  Signal signal = job.input;
  for (std::vector<double>& row : signal) {
    for (double& value : row) value = stored_as(job.in_type, value);
  }
  for (const Step& step : job.steps) {
    const Indices picks = picks_of(step, signal.size());
    for (std::size_t channel = 0; channel < signal.size(); ++channel) {
      const auto place =
          static_cast<std::size_t>(std::ranges::find(picks, channel) - picks.begin());
      const bool is_picked = place < picks.size();
      if (is_picked ? !step.taps : step.decimate == 1) continue;
      const Taps taps = is_picked ? *step.taps : design(1, anti_alias(1, step.decimate));
      signal[channel] = summed(taps.filter(taps.filters() == 1 ? 0 : place), signal[channel],
                               *step.phase, *step.pad, step.decimate);
    }
    if (step.reference) subtract_reference(signal, picks, std::get<Statistic>(*step.reference));
  }
  return signal;
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_(seed) {}

  std::size_t below(std::size_t end) { return generator_() % end; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }

  template <class List>
  auto of(const List& list) {
    return list[below(list.size())];
  }

 private:
  std::mt19937_64 generator_;
};

Step draw_step(Dice& dice, std::size_t channels) {
  Step step{.phase = dice.of(std::array{Phase::causal, Phase::zero}),
            .pad = dice.of(std::array{Pad::reflect, Pad::edge, Pad::zero})};
  Indices order = picks_of({}, channels);
  for (std::size_t i = 1; i < channels; ++i) std::swap(order[i], order[dice.below(i + 1)]);
  order.resize(dice.one_in(2) ? 0 : 2 + dice.below(channels - 1));
  for (const std::size_t pick : order) step.pick.push_back(std::to_string(pick));

  if (dice.one_in(2)) step.reference = dice.of(std::array{Statistic::median, Statistic::mean});
  if (step.reference && dice.one_in(2)) return step;
  const std::size_t length = 1 + dice.below(dice.one_in(3) ? 90 : 12);
  const std::size_t picked = order.empty() ? channels : order.size();
  step.taps = dice.one_in(3) ? random_bank(length, picked, picked, dice.below(100))
                             : Taps(random_taps(length, dice.below(100)));
  if (dice.one_in(3)) step.decimate = 2 + dice.below(3);
  return step;
}

ChainJob draw_chain(Dice& dice) {
  const std::size_t channels = 2 + dice.below(dice.one_in(4) ? 40 : 6);
  const std::size_t frames = 1 + dice.below(dice.one_in(4) ? 40 : 3000);
  ChainJob job{
      .input = noise(channels, frames, 1000, 0, dice.below(1000)),
      .in_type = dice.of(std::array{SampleType::float32, SampleType::int16, SampleType::float64}),
      .in_arrangement = dice.of(arrangements),
      .out_arrangement = dice.of(arrangements)};
  job.out_type = job.in_type == SampleType::float64 ? job.in_type : SampleType::float32;
  for (std::size_t steps = 1 + dice.below(4); steps > 0; --steps)
    job.steps.push_back(draw_step(dice, channels));
  if (!dice.one_in(4)) job.blocks = {dice.below(8), dice.below(300), 50 + dice.below(1500)};
  if (dice.one_in(2)) job.saved_at = dice.below(frames + 1);
  job.options.placement.threads = 1 + dice.below(3);
  return job;
}

// Each of up to four steps may be 2e-6 or 1e-13 of its largest values out.
double tolerance_of(const ChainJob& job, const Signal& expected) {
  double largest = 1000;
  for (const std::vector<double>& row : expected) {
    for (const double value : row) largest = std::max(largest, std::abs(value));
  }
  return largest * 4 * (job.out_type == SampleType::float64 ? 1e-13 : 2e-6);
}

using Chains = BackendTest;
FIRTH_RUN_ON(Chains, backends_and_sharing());

TEST_P(Chains, AnyStepsEqualTheDirectSumsWholeAndInAnyWindow) {
  for (std::uint64_t seed = 0; seed < (backend().is_native() ? 300U : 40U); ++seed) {
    Dice dice(seed);
    const ChainJob job = draw_chain(dice);
    Signal expected = expected_of(job);
    const double tolerance = tolerance_of(job, expected);
    Chain chain = make_chain(backend(), job);
    ASSERT_EQ(chain.total_frames(job.input.front().size()), expected.front().size());
    ASSERT_TRUE(is_near(run(backend(), job, chain), expected, tolerance)) << "seed " << seed;

    const std::size_t first = dice.below(expected.front().size());
    const std::size_t end = first + 1 + dice.below(expected.front().size() - first);
    for (std::vector<double>& row : expected) row = {&row[first], row.data() + end};
    ASSERT_TRUE(is_near(run_window(backend(), job, chain, {first, end}), expected, tolerance))
        << "seed " << seed << ", frames " << first << " to " << end;
  }
}

Step filter_step(std::size_t taps, Phase phase = Phase::zero) {
  return {.taps = random_taps(taps), .phase = phase, .pad = Pad::reflect};
}

TEST_P(Chains, TinyAFilterAReferenceAndAPick) {
  ChainJob job{
      {filter_step(5), {.pick = {"2", "0"}, .reference = Statistic::median}, filter_step(2)},
      noise(3, 20, 1000)};
  job.steps.back().pick = {"1"};
  job.blocks = {13};
  EXPECT_TRUE(is_near(run(backend(), job), expected_of(job), 0.01));
}

TEST_P(Chains, AReferenceLeavesOutBadChannelsOtherTypesAndTriggers) {
  ChainJob job{{{.reference = Statistic::median}}, noise(40, 100, 1000), {}, SampleType::int16};
  job.options.descriptions.assign(40, {.type = ChannelType::eeg});
  job.options.descriptions[3].bad = true;
  job.options.descriptions[17].type = ChannelType::ecg;
  job.options.descriptions[39].kind = ChannelKind::trigger;
  ChainJob picked = job;
  for (std::size_t channel = 0; channel < 39; ++channel) {
    if (channel != 3 && channel != 17) picked.steps[0].pick.push_back(std::to_string(channel));
  }
  EXPECT_TRUE(is_near(run(backend(), job), expected_of(picked), 0));
}

TEST_P(Chains, DecimationKeepsEveryTriggerCodeAndHoldsLevels) {
  ChainJob job{{{.decimate = 4}},
               Signal(3, std::vector<double>(1001)),
               {},
               SampleType::int16,
               SampleType::int16};
  job.options.descriptions = {{}, {.kind = ChannelKind::trigger}, {.type = ChannelType::level}};
  job.input[1][501] = 11;
  job.input[1][502] = 22;
  job.input[1][1000] = 33;
  std::iota(job.input[2].begin(), job.input[2].end(), 0);
  job.blocks = {7, 300};
  job.saved_at = 505;

  Signal expected(3, std::vector<double>(251));
  expected[1][125] = 11;
  expected[1][126] = 22;
  expected[1][250] = 33;
  for (std::size_t frame = 0; frame < 251; ++frame)
    expected[2][frame] = 4 * static_cast<double>(frame);
  EXPECT_TRUE(is_near(run(backend(), job), expected, 0));
}

TEST_P(Chains, IntegersAreRoundedOnceAndEachClippedSampleCountsOnce) {
  const Step quarter{.taps = Taps{0.25}};
  ChainJob job{{quarter,
                {.pick = {"1"}, .taps = Taps{0, 0, 0, 0, 8, 0, 0, 0, 0}, .phase = Phase::zero},
                {.taps = Taps{4}}},
               {std::vector<double>(5000, 1), std::vector<double>(5000, 30'000)},
               {},
               SampleType::int16,
               SampleType::int16,
               {1200, 3}};
  Chain chain = make_chain(backend(), job);
  EXPECT_TRUE(
      is_near(run(backend(), job, chain), {job.input[0], std::vector<double>(5000, 32'767)}, 0));
  EXPECT_EQ(chain.counts(), (std::vector<ChannelCounts>{{}, {.clipped = 5000}}));
}

TEST_P(Chains, ALoneClippedSampleInASmallBlockIsCounted) {
  for (const double value : {30'000, -30'000}) {
    for (const std::size_t frame : {5, 14}) {  // Devices that take turns each get one.
      ChainJob job{{{.taps = Taps{2}}},
                   Signal(2, std::vector<double>(20)),
                   {},
                   SampleType::int16,
                   SampleType::int16,
                   {5}};
      job.input[1][frame] = value;
      Chain chain = make_chain(backend(), job);
      EXPECT_EQ(run(backend(), job, chain)[1][frame], value > 0 ? 32'767 : -32'768);
      EXPECT_EQ(chain.counts(), (std::vector<ChannelCounts>{{}, {.clipped = 1}}));
    }
  }
}

TEST(Chain, AlignmentDelaysEachChannelOnceByItsPartOfAFrame) {
  constexpr double radians = 0.5;  // For each frame.
  ChainJob job{{{.align_adc = true}, {.align_adc = true}}, Signal(2, std::vector<double>(400))};
  job.options.descriptions = {{.adc_delay = 0}, {.adc_delay = 0.75}};
  for (std::size_t frame = 0; frame < 400; ++frame) {
    job.input[0][frame] = std::sin(radians * static_cast<double>(frame));
    job.input[1][frame] = std::sin(radians * (static_cast<double>(frame) + 0.75));
  }
  Chain chain = make_chain(native_backend(), job);
  const std::vector<double> in_step(&job.input[0][100], &job.input[0][300]);
  EXPECT_TRUE(
      is_near(run_window(native_backend(), job, chain, {100, 300}), {in_step, in_step}, 1e-4));
  EXPECT_EQ(chain.output().descriptions[1].adc_delay, 0);
}

TEST(Chain, SaysItsOutputAndItsDelay) {
  const Chain chain(
      {{.taps = Taps{1, 2, 1}, .decimate = 4}, {.taps = Taps{1, 1, 1, 1, 1}}, filter_step(1)},
      {.channels = 3, .rate = 1000});
  EXPECT_EQ(chain.output().channels, 3U);
  EXPECT_EQ(chain.output().rate, 250);
  EXPECT_EQ(chain.delay(), 1 + (4 * 2));
  EXPECT_EQ(Fir({1, 2, 1}, {.phase = Phase::zero}).delay(), 0);
}

TEST(Chain, AnErrorNamesTheStep) {
  const auto make = [](const std::vector<Step>& steps) { return Chain(steps, {.channels = 2}); };
  EXPECT_TRUE(throws<InvalidArgument>([&] { make({filter_step(3), {.design = {.lowpass = 5}}}); },
                                      {"step 2", "rate"}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { make({{}, filter_step(3)}); }, {"step 1", "nothing to do"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { make({{.pick = {"Cz"}, .decimate = 2}}); }, {"'Cz'"}));
}

TEST(Chain, TriggerCodesThatCannotBeKeptAreAnError) {
  ChainJob job{{{.decimate = 10}}, Signal(2, std::vector<double>(100))};
  job.options.descriptions = {{}, {.kind = ChannelKind::trigger}};
  job.input[1][97] = 5;
  job.input[1][98] = 6;
  EXPECT_TRUE(throws<Error>([&] { return run(native_backend(), job); }, {"trigger channel 1"}));
}

TEST(Chain, AStateIsRestoredOnlyByTheSameSteps) {
  const std::vector<std::byte> state = Chain({filter_step(9)}, {.channels = 3}).save_state();
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { Chain({filter_step(9)}, {.channels = 4}).restore_state(state); },
      {"3 channels", "4 channels"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { Chain({filter_step(9, Phase::causal)}, {.channels = 3}).restore_state(state); },
      {"other steps"}));

  // The same design on another machine may differ in its last bits.
  std::vector<double> taps = random_taps(9);
  taps[4] = std::nextafter(taps[4], 1);
  EXPECT_NO_THROW(
      Chain({{.taps = taps, .phase = Phase::zero}}, {.channels = 3}).restore_state(state));
}

TEST(Chain, AWarmStreamAllocatesNothing) {
  if (!allocations()) GTEST_SKIP() << "this linker cannot count allocations";
  Chain chain({filter_step(301),
               {.pick = {"0", "2"}, .reference = Statistic::mean},
               {.pick = {"1"}, .taps = Taps{1, 1, 1}, .phase = Phase::zero}},
              {.channels = 4, .placement = {"cpu", 1}});
  std::vector<float> in(std::size_t{4} * 30);
  std::vector<float> out(in.size());
  const auto feed = [&] {
    for (int block = 0; block < 50; ++block) chain.process(interleaved(in, 4), interleaved(out, 4));
  };
  feed();
  const auto before = allocations();
  feed();
  EXPECT_EQ(allocations(), before);
}

class ChainOnADevice : public testing::Test {
 protected:
  void SetUp() override {
    if (opencl_is_absent()) GTEST_SKIP() << "there is no OpenCL device";
    driver.emplace(select_device(opencl_backend().device));
  }

  std::optional<FaultyDriver> driver;
};

// Whatever else crosses the bus is tables, which do not grow with the signal.
TEST_F(ChainOnADevice, UploadsEachSampleOnceAndDownloadsItOnce) {
  constexpr std::size_t channels = 16;
  Backend backend = opencl_backend();
  backend.overrides.slice_samples = 50'000;
  Step last = filter_step(21);
  last.decimate = 2;
  const auto traffic_for = [&](std::size_t frames) {
    const ChainJob job{{filter_step(101), {.reference = Statistic::median}, last},
                       noise(channels, frames, 1000),
                       {},
                       SampleType::int16,
                       SampleType::float32,
                       {10'000},
                       Arrangement::interleaved,
                       Arrangement::interleaved};
    return driver->run(no_fault,
                       [&] { EXPECT_TRUE(is_near(run(backend, job), expected_of(job), 0.05)); });
  };
  const FaultReport shorter = traffic_for(20'000);
  const FaultReport longer = traffic_for(50'000);
  EXPECT_EQ(longer.uploaded_bytes - shorter.uploaded_bytes,
            30'000 * channels * sizeof(std::int16_t));
  EXPECT_EQ(longer.downloaded_bytes, 25'000 * channels * sizeof(float));
  EXPECT_LT(shorter.uploaded_bytes, (20'000 * channels * sizeof(std::int16_t)) + (256 << 10));
}

TEST_F(ChainOnADevice, ThatFailsAtAnyCommandLosesNothing) {
  ChainJob job{{filter_step(9), {.reference = Statistic::mean}, filter_step(4, Phase::causal)},
               noise(3, 900, 1000)};
  job.steps.back().pick = {"1"};
  job.blocks = {600, 5};
  const Signal expected = expected_of(job);
  const Backend backend = shared_backend(Sharing::in_turns);
  for (const char* function :
       {"clEnqueueNDRangeKernel", "clEnqueueWriteBuffer", "clEnqueueReadBuffer"}) {
    FaultReport report;
    std::size_t call = 0;
    do {
      report = driver->run({call++, Fault::Span::for_good, function}, [&] {
        Chain chain = make_chain(backend, job);
        const std::size_t about_the_taps = chain.warnings().size();
        EXPECT_TRUE(is_near(run(backend, job, chain), expected, 0.01)) << FaultyDriver::so_far();
        EXPECT_EQ(chain.warnings().size() - about_the_taps, FaultyDriver::so_far().hit() ? 1U : 0U);
      });
      EXPECT_EQ(report.leaks, 0) << report;
    } while (report.hit() && !HasFailure());
    EXPECT_GT(call, 2U) << function;
  }
}

}  // namespace
}  // namespace firth::test
