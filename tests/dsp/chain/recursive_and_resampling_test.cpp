// Recursive filters, resampling and the filling of missing samples, in blocks of any size, across a
// saved state and in any window. The command's tests compare their numbers with SciPy's.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "dsp/support/chains.hpp"

namespace firth::test {
namespace {

using SampleRow = std::vector<double>;

constexpr double missing_sample = std::numeric_limits<double>::quiet_NaN();

// The textbook recursion, from zeros.
void run_sections_on(SampleRow& row, const Sections& sections) {
  for (const auto& [b, a] : sections.list()) {
    double first = 0;
    double second = 0;
    for (double& value : row) {
      const double result = (b[0] * value) + first;
      first = (b[1] * value) - (a[1] * result) + second;
      second = (b[2] * value) - (a[2] * result);
      value = result;
    }
  }
}

// With padding that is far longer than the response.
SampleRow recursively_filtered_run(const SampleRow& run, const Step& step) {
  constexpr std::size_t margin = 4000;
  SampleRow padded(run.size() + (2 * margin));
  std::ranges::copy(run, padded.begin() + margin);
  for (std::size_t i = 1; i <= margin && step.pad != Pad::zero; ++i) {
    if (step.pad == Pad::reflect && i >= run.size()) break;
    const std::size_t inward = step.pad == Pad::reflect ? i : 0;
    padded[margin - i] = (2 * run.front()) - run[inward];
    padded[margin + run.size() - 1 + i] = (2 * run.back()) - run[run.size() - 1 - inward];
  }
  run_sections_on(padded, *step.iir);
  if (step.phase == Phase::zero) {
    std::ranges::reverse(padded);
    run_sections_on(padded, *step.iir);
    std::ranges::reverse(padded);
  }
  return {padded.begin() + margin, padded.end() - margin};
}

Signal recursively_filtered(const ChainJob& job) {
  const auto is_there = [](double value) { return std::isfinite(value); };
  Signal signal = job.input;
  for (SampleRow& row : signal) {
    for (double& value : row) value = stored_as(job.in_type, value);
    for (auto first = row.begin();
         (first = std::find_if(first, row.end(), is_there)) != row.end();) {
      const auto end = std::find_if_not(first, row.end(), is_there);
      first = std::ranges::copy(recursively_filtered_run({first, end}, job.steps[0]), first).out;
    }
  }
  return signal;
}

// Slow poles need a float64 state, and quick ones do not.
Step recursive_step(double low, Phase phase, Pad pad, std::size_t order = 3) {
  const DesignOptions band{.band = Band{low, 200}, .method = DesignMethod::butter, .order = order};
  return {.iir = design_sections(1000, band), .phase = phase, .pad = pad};
}

Signal noise_with_gaps(std::size_t channels, std::size_t frames) {
  Signal signal = noise(channels, frames, 1000, 500);
  for (SampleRow& row : signal) row[frames / 3] = missing_sample;
  signal.front().front() = signal.back().back() = missing_sample;
  std::fill_n(signal.back().begin() + static_cast<std::ptrdiff_t>(frames / 2), 4, missing_sample);
  signal.back()[(frames / 2) + 5] = std::numeric_limits<double>::infinity();
  return signal;
}

// Whole, in mixed blocks across a saved state, and in windows at both ends and between them.
void expect_in_every_way(const Backend& backend, ChainJob job, const Signal& expected,
                         double tolerance) {
  Chain chain = make_chain(backend, job);
  EXPECT_TRUE(is_near(run(backend, job, chain), expected, tolerance)) << "whole";

  const std::size_t frames = expected.front().size();
  for (const FrameRange window :
       {FrameRange{0, 1}, {frames / 2, (frames * 3 / 4) + 1}, {frames - 1, frames}}) {
    Signal part = expected;
    for (SampleRow& row : part) row = {&row[window.first], row.data() + window.end};
    EXPECT_TRUE(is_near(run_window(backend, job, chain, window), part, tolerance))
        << "from frame " << window.first;
  }

  job.blocks = {1, 7, 700, 2, 1300};
  job.in_arrangement = job.out_arrangement = Arrangement::interleaved;
  job.saved_at = job.input.front().size() * 2 / 5;
  EXPECT_TRUE(is_near(run(backend, job), expected, tolerance)) << "in blocks";
}

using RecursiveFilters = BackendTest;
FIRTH_RUN_ON(RecursiveFilters, backends_and_sharing());

TEST_P(RecursiveFilters, EqualTheTextbookRecursionOnEachRunOfSamples) {
  for (const Step& step :
       {recursive_step(40, Phase::causal, Pad::edge), recursive_step(40, Phase::zero, Pad::reflect),
        recursive_step(3, Phase::causal, Pad::zero), recursive_step(3, Phase::zero, Pad::edge)}) {
    for (const Signal& input : {noise(2, 20'000, 1000, 500), noise_with_gaps(19, 6000),
                                noise(3, 50, 1000, 500), noise(1, 1, 1000)}) {
      SCOPED_TRACE(testing::Message()
                   << input.size() << " channels, pad " << static_cast<int>(*step.pad));
      const ChainJob job{{step}, input};
      expect_in_every_way(backend(), job, recursively_filtered(job), 0.005);
    }
  }
}

// Past 12 sections, a device's loop over them is not unrolled.
TEST_P(RecursiveFilters, OfManySections) {
  const ChainJob job{{recursive_step(100, Phase::zero, Pad::reflect, 14)},
                     noise_with_gaps(5, 6000)};
  expect_in_every_way(backend(), job, recursively_filtered(job), 0.005);
}

TEST_P(RecursiveFilters, TakeAndGiveIntegers) {
  const ChainJob job{{recursive_step(40, Phase::zero, Pad::reflect)},
                     noise(37, 3000, 1000, 500),
                     {},
                     SampleType::int16,
                     SampleType::int16};
  expect_in_every_way(backend(), job, recursively_filtered(job), 0.51);
}

TEST_P(RecursiveFilters, TinyForwardAndBothWays) {
  for (const Phase phase : {Phase::causal, Phase::zero}) {
    ChainJob job{{recursive_step(40, phase, Pad::reflect)}, noise_with_gaps(2, 40)};
    job.blocks = {23};
    EXPECT_TRUE(is_near(run(backend(), job), recursively_filtered(job), 0.005));
  }
}

// Long enough for several stretches, of which one channel's have a gap.
TEST_P(RecursiveFilters, TinyStretches) {
  for (const Phase phase : {Phase::causal, Phase::zero}) {
    ChainJob job{{recursive_step(40, phase, Pad::reflect)}, noise(2, 1300, 1000, 500)};
    job.input[1][900] = missing_sample;
    job.blocks = {400, 900};
    job.in_arrangement = Arrangement::interleaved;
    EXPECT_TRUE(is_near(run(backend(), job), recursively_filtered(job), 0.005));
  }
}

ChainJob resampling_job(double from, double to, Signal input) {
  return {{{.resample = to}}, std::move(input), {.rate = from}};
}

using Resampling = BackendTest;
FIRTH_RUN_ON(Resampling, backends_and_sharing());

// An odd reflection goes on along a line, so this holds up to the ends.
TEST_P(Resampling, TinyALineStaysOnItself) {
  const auto line = [](std::size_t frames, double step) {
    SampleRow row(frames);
    for (std::size_t i = 0; i < frames; ++i) row[i] = 100 + (step * static_cast<double>(i));
    return Signal{row, row};
  };
  ChainJob job = resampling_job(300, 200, line(40, 1));
  job.blocks = {23};
  EXPECT_TRUE(is_near(run(backend(), job), line(27, 1.5), 1e-3));
}

TEST_P(Resampling, TinyManyChannelsKeepTheirLines) {
  Signal input(33, SampleRow(60));
  Signal expected(33, SampleRow(40));
  for (std::size_t channel = 0; channel < input.size(); ++channel) {
    for (std::size_t i = 0; i < 60; ++i) input[channel][i] = static_cast<double>(channel + (2 * i));
    for (std::size_t i = 0; i < 40; ++i)
      expected[channel][i] = static_cast<double>(channel + (3 * i));
  }
  ChainJob job = resampling_job(300, 200, input);
  job.in_arrangement = Arrangement::interleaved;
  EXPECT_TRUE(is_near(run(backend(), job), expected, 1e-3));
}

TEST_P(Resampling, GivesWhatTheCoresGiveForAWholeSignalInFloat64) {
  for (const double to : {125.0, 8.0, 600.0}) {
    for (const Signal& input :
         {noise(1, 5000, 1000, 500), noise_with_gaps(37, 3000), noise(3, 7, 1000, 500)}) {
      SCOPED_TRACE(testing::Message() << input.size() << " channels to " << to << " Hz");
      const ChainJob job = resampling_job(256, to, input);
      ChainJob exact = job;
      exact.out_type = SampleType::float64;
      const Signal expected = run(native_backend(), exact);
      expect_in_every_way(backend(), job, expected, 0.005);
      EXPECT_TRUE(is_near(run(backend(), exact), expected, 1e-9)) << "in float64";
    }
  }
}

using Filling = BackendTest;
FIRTH_RUN_ON(Filling, backends_and_sharing());

TEST_P(Filling, DrawsALineAcrossShortRunsAlone) {
  const double x = missing_sample;
  const ChainJob job{{{.fill_missing = 3}},
                     {{x, x, 1, x, 3, 4, x, x, x, x, 5, x, x, x, 9, x, x, x},
                      {x, x, x, x, 2, 2, 2, x, x, 8, 8, 8, 8, 8, x, x, x, x}},
                     {.rate = 1}};
  expect_in_every_way(backend(), job,
                      {{1, 1, 1, 2, 3, 4, x, x, x, x, 5, 6, 7, 8, 9, 9, 9, 9},
                       {x, x, x, x, 2, 2, 2, 4, 6, 8, 8, 8, 8, 8, x, x, x, x}},
                      1e-6);
}

}  // namespace
}  // namespace firth::test
