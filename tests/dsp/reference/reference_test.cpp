// The reference stage on every back end, against a plain sort in float64.
#include "firth/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "dsp/support/allocations.hpp"
#include "dsp/support/backends.hpp"
#include "dsp/support/samples.hpp"
#include "dsp/support/verdict.hpp"
#include "firth/error.hpp"
#include "support/errors.hpp"

namespace firth::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array statistics = {Statistic::median, Statistic::mean};

struct Task {
  Signal input;
  ReferenceOptions options;  // The helpers below set `channels` and the device.
  SampleType in_type = SampleType::float32;
  SampleType out_type = SampleType::float32;
  Arrangement in_arrangement = Arrangement::planar;
  Arrangement out_arrangement = Arrangement::planar;

  [[nodiscard]] std::size_t channels() const { return input.size(); }
  [[nodiscard]] std::size_t frames() const { return input.front().size(); }
  [[nodiscard]] Block in_block() const { return {in_type, in_arrangement, input, 0, frames()}; }

  [[nodiscard]] double gain(std::size_t channel) const {
    return options.gain.empty() ? 1 : options.gain[channel];
  }

  [[nodiscard]] double baseline(std::size_t channel, SampleType side) const {
    if (!options.baseline.empty()) return options.baseline[channel];
    const bool is_offset_binary = in_type == SampleType::uint16 && is_integer(out_type);
    return is_offset_binary && side == SampleType::uint16 ? 32768 : 0;
  }

  // No task here has the baselines or the gains that would also call for float64.
  [[nodiscard]] Precision precision() const {
    if (options.precision != Precision::automatic) return options.precision;
    return is_wide(in_type) || is_wide(out_type) ? Precision::float64 : Precision::float32;
  }
};

struct Result {
  Signal output;
  std::vector<ChannelCounts> counts;
};

Reference make_stage(const Backend& backend, const Task& task) {
  ReferenceOptions options = task.options;
  options.channels = task.channels();
  options.placement.device = backend.device;
  return {options, backend.with_queue()};
}

Result run(const Backend& backend, Reference& stage, const Task& task) {
  Block in = task.in_block();
  Block out(task.out_type, task.out_arrangement, task.channels(), task.frames() + 1);
  const std::vector<std::byte> original = in.bytes();
  hand_over(backend, in, out, [&](const auto& from, const auto& to) { stage.process(from, to); });
  EXPECT_TRUE(in.bytes() == original) << "the input was changed";
  Result result{.counts = stage.counts()};
  out.drain_into(result.output, task.frames());
  return result;
}

Result run(const Backend& backend, const Task& task) {
  Reference stage = make_stage(backend, task);
  return run(backend, stage, task);
}

double plain_statistic(Statistic statistic, std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return 0;
  if (statistic == Statistic::mean) {
    return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L) / values.size());
  }
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

testing::AssertionResult is_right(const Task& task, const Result& result) {
  // Everything is worked out in the unit that the channels share.
  Signal exact = task.input;
  std::vector<double> frame_values(task.channels());
  std::vector<double> frame_scales;
  for (std::size_t frame = 0; frame < task.frames(); ++frame) {
    for (std::size_t channel = 0; channel < task.channels(); ++channel) {
      const double zero = is_integer(task.in_type) ? task.baseline(channel, task.in_type) : 0;
      frame_values[channel] =
          (stored_as(task.in_type, task.input[channel][frame]) - zero) * task.gain(channel);
    }
    const double reference = plain_statistic(task.options.statistic, frame_values);
    for (std::size_t channel = 0; channel < task.channels(); ++channel) {
      exact[channel][frame] = (frame_values[channel] - reference) / task.gain(channel);
    }
    frame_scales.push_back(rms(frame_values));
  }

  for (std::size_t channel = 0; channel < task.channels(); ++channel) {
    testing::AssertionResult verdict =
        judge(result.output[channel], result.counts[channel],
              {exact[channel], rms(frame_scales) / std::abs(task.gain(channel))},
              {task.out_type, task.options.precision, task.precision(),
               task.baseline(channel, task.out_type), task.options.missing_value});
    if (!verdict) return verdict << " (channel " << channel << " of " << task.channels() << ")";
  }
  return testing::AssertionSuccess();
}

// With the median, and with the mean.
testing::AssertionResult passes(const Backend& backend, Task task) {
  for (const Statistic statistic : statistics) {
    task.options.statistic = statistic;
    testing::AssertionResult verdict = is_right(task, run(backend, task));
    if (!verdict) return verdict << (statistic == Statistic::mean ? ", mean" : ", median");
  }
  return testing::AssertionSuccess();
}

// Frame by frame, a growing share of the values is NaN, +∞ or −∞, from none to all.
Signal decaying_noise(std::size_t channels, std::size_t frames) {
  Signal signal = noise(channels, frames, 1000, 300);
  const Signal chance = noise(channels, frames, 0.5, 0.5, 2);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      if (chance[channel][frame] * static_cast<double>(frames - 1) >= static_cast<double>(frame)) {
        continue;
      }
      signal[channel][frame] = std::array{not_a_number, infinity, -infinity}[(channel + frame) % 3];
    }
  }
  return signal;
}

using Referencing = BackendTest;
FIRTH_RUN_ON(Referencing, backends());

TEST_P(Referencing, TakesTheMiddleValueOrTheMeanOfTheMiddleTwo) {
  Task task{
      .input = {{7}, {100}, {1}}, .in_type = SampleType::int16, .out_type = SampleType::int16};
  EXPECT_EQ(run(backend(), task).output, (Signal{{0}, {93}, {-6}}));
  task.input.push_back({-20});
  EXPECT_EQ(run(backend(), task).output, (Signal{{3}, {96}, {-3}, {-24}}));
  task.options.statistic = Statistic::mean;
  EXPECT_EQ(run(backend(), task).output, (Signal{{-15}, {78}, {-21}, {-42}}));
}

TEST_P(Referencing, TakesAnyNumberOfChannels) {
  std::vector<std::size_t> counts = {1, 2, 3, 16, 17, 64, 65, 255, 384, 385, 1025, 1540};
  // The sorting network is different for each count; the OpenCL kernel is not.
  for (std::size_t count = 4; backend().is_native() && count < 300; ++count)
    counts.push_back(count);
  for (const std::size_t channels : counts) {
    Task task{.input = noise(channels, 21, 1, 0.3, channels)};
    task.input[0][20] = not_a_number;  // The CPU sorts the frames near this, and searches the rest.
    EXPECT_TRUE(passes(backend(), task));
  }
}

// Shapes that mislead the CPU's guesses, or leave it no threshold to find.
TEST_P(Referencing, FindsTheMedianExactlyInAnyDistribution) {
  const std::vector<double (*)(double)> shapes = {[](double x) { return x; },
                                                  [](double x) { return std::exp(9 * x); },
                                                  [](double x) { return 1 / x; },
                                                  [](double x) { return x + (x < 0 ? -50 : 50); },
                                                  [](double x) { return std::round(4 * x); },
                                                  [](double x) { return std::round(60 * x); },
                                                  [](double x) { return x > 0.99 ? 1e30 : x; },
                                                  [](double x) { return x * 1.5e38; }};
  for (const std::size_t channels : {32, 97, 384}) {
    for (const auto shape : shapes) {
      Task task{.input = noise(channels, 48),
                .in_arrangement = Arrangement::interleaved,
                .out_arrangement = Arrangement::interleaved};
      for (std::vector<double>& channel : task.input) {
        for (double& value : channel) value = static_cast<float>(shape(value));
      }
      const Signal output = run(backend(), task).output;
      for (std::size_t frame = 0; frame < task.frames(); ++frame) {
        std::vector<double> values;
        for (const std::vector<double>& channel : task.input) values.push_back(channel[frame]);
        const auto median = static_cast<float>(plain_statistic(Statistic::median, values));
        for (std::size_t channel = 0; channel < channels; ++channel) {
          ASSERT_EQ(output[channel][frame], static_cast<float>(values[channel]) - median);
        }
      }
    }
  }
}

TEST_P(Referencing, TakesTheMostChannels) {
  // An offset shows up the rounding of a long sum.
  EXPECT_TRUE(passes(backend(), {.input = noise(max_channels, 3, 1, 100),
                                 .in_arrangement = Arrangement::interleaved}));
}

TEST_P(Referencing, FindsTheMedianExactlyAmongEqualAndNeighbouringValues) {
  for (const SampleType type : {SampleType::float32, SampleType::float64}) {
    // The values are up to 3 steps of the type from 1.5 or from −1.5.
    const double step = type == SampleType::float32 ? 0x1p-23 : 0x1p-52;
    Task task{.input = noise(21, 100, 3), .in_type = type, .out_type = type};
    for (std::vector<double>& channel : task.input) {
      for (std::size_t frame = 0; frame < channel.size(); ++frame) {
        channel[frame] = (frame % 2 == 0 ? 1.5 : -1.5) + (std::round(channel[frame]) * step);
      }
    }
    const Signal output = run(backend(), task).output;
    for (std::size_t frame = 0; frame < task.frames(); ++frame) {
      std::vector<double> values;
      for (const std::vector<double>& channel : task.input) values.push_back(channel[frame]);
      ASSERT_EQ(output[0][frame], values[0] - plain_statistic(Statistic::median, values));
    }
  }
}

TEST_P(Referencing, CopesWithTiesAndZerosOfEitherSign) {
  Task task{.input = noise(12, 300, 1.6)};
  for (std::vector<double>& channel : task.input) {
    for (double& value : channel) value = std::round(value);
  }
  EXPECT_TRUE(passes(backend(), task));
}

TEST_P(Referencing, LeavesNansAndInfinitiesOutAndInTheirOwnChannel) {
  for (const std::size_t channels : {1, 2, 7, 24, 384}) {
    for (const SampleType type : {SampleType::float32, SampleType::float64}) {
      EXPECT_TRUE(passes(backend(), {decaying_noise(channels, 70), {}, type, type}));
    }
  }
  for (const Statistic statistic : statistics) {
    const Signal output =
        run(backend(), {.input = {{infinity, infinity}, {2, -infinity}, {4, not_a_number}},
                        .options = {.statistic = statistic}})
            .output;
    EXPECT_EQ(output[0], (std::vector{infinity, infinity}));
    EXPECT_EQ(output[1], (std::vector{-1.0, -infinity}));
    EXPECT_TRUE(std::isnan(output[2][1]));
  }
}

TEST_P(Referencing, SaturatesAndCountsIntegers) {
  Task task{.input = decaying_noise(24, 70),
            .options = {.baseline = std::vector(24, -32'000.0), .missing_value = -32'768},
            .out_type = SampleType::int16,
            .out_arrangement = Arrangement::interleaved};
  EXPECT_TRUE(passes(backend(), task));
  const std::vector<ChannelCounts> counts = run(backend(), task).counts;
  EXPECT_TRUE(std::ranges::any_of(counts, [](ChannelCounts each) { return each.clipped > 0; }));
  EXPECT_GT(counts[0].not_finite, 0U);
}

TEST_P(Referencing, WorksInTheUnitThatGainsGive) {
  // In that unit the values are 10, 40 and −20.
  Task task{.input = {{10}, {20}, {40}},
            .options = {.gain = {1e-6, 2e-6, -0.5e-6}},
            .out_type = SampleType::int16};
  EXPECT_EQ(run(backend(), task).output, (Signal{{0}, {15}, {60}}));

  task.input = noise(30, 100, 1000, 500);
  task.options.gain = noise(1, 30, 1, 1.2)[0];
  task.options.gain[4] = -1;
  EXPECT_TRUE(passes(backend(), task));
}

TEST_P(Referencing, GivesBaselinesToIntegersOnly) {
  Task task{.input = {{110}, {-48}},
            .options = {.baseline = {100, -50}},
            .in_type = SampleType::int16,
            .out_type = SampleType::int16};
  EXPECT_EQ(run(backend(), task).output, (Signal{{104}, {-54}}));
  task.out_type = SampleType::float32;
  EXPECT_EQ(run(backend(), task).output, (Signal{{4}, {-4}}));
  std::swap(task.in_type, task.out_type);
  EXPECT_EQ(run(backend(), task).output, (Signal{{179}, {-129}}));
}

TEST_P(Referencing, TakesEveryTypeToEveryOther) {
  for (const SampleType in : sample_types) {
    for (const SampleType out : sample_types) {
      EXPECT_TRUE(passes(backend(), {noise(18, 40, 9000, 20'000), {}, in, out}))
          << name_of(in) << " to " << name_of(out);
    }
  }
}

TEST_P(Referencing, TakesEveryArrangementToEveryOther) {
  Task task{.input = noise(19, 170)};
  Reference stage = make_stage(backend(), task);
  for (const Arrangement in : arrangements) {
    for (const Arrangement out : arrangements) {
      task.in_arrangement = in;
      task.out_arrangement = out;
      EXPECT_TRUE(is_right(task, run(backend(), stage, task)))
          << name_of(in) << " to " << name_of(out);
    }
  }
}

// A device writes these where they lie.
TEST_P(Referencing, GivesLiveBlocksOfInterleavedResults) {
  for (const Arrangement out : {Arrangement::interleaved, Arrangement::interleaved_with_gaps}) {
    EXPECT_TRUE(passes(backend(), {.input = noise(384, 30), .out_arrangement = out}))
        << name_of(out);
  }
}

// What a Fir gives for a Neuropixels probe, on its way into frames that have a sync word.
Task probe_task(std::size_t frames) {
  return {.input = noise(384, frames, 33'000),
          .out_type = SampleType::int16,
          .out_arrangement = Arrangement::interleaved_with_gaps};
}

TEST_P(Referencing, GivesTheSameBytesOnAnyNumberOfThreads) {
  for (const SampleType type : {SampleType::int16, SampleType::float32}) {
    Task task = probe_task(701);
    task.out_type = type;
    task.options.placement.threads = 1;
    const Result alone = run(backend(), task);
    EXPECT_TRUE(is_right(task, alone));
    task.options.placement.threads = 3;
    const Result together = run(backend(), task);
    EXPECT_TRUE(same_bits(together.output, alone.output));
    EXPECT_EQ(together.counts, alone.counts);
  }
}

TEST_P(Referencing, MayWriteOverItsInput) {
  const Task task{.input = noise(40, 3000)};
  Reference stage = make_stage(backend(), task);
  for (const bool transposed : {false, true}) {
    Block block = task.in_block();
    const auto overlay = [&](auto view) {
      if (transposed) view.channel_stride = 1;
      if (transposed) view.frame_stride = 40;
      return view;
    };
    hand_over(backend(), block, block,
              [&](const auto& from, const auto& to) { stage.process(from, overlay(to)); });
    Result result{.counts = stage.counts()};
    append(result.output, overlay(block.view()));
    EXPECT_TRUE(is_right(task, result)) << (transposed ? "transposed" : "sample for sample");
  }
}

TEST_P(Referencing, CountsUntilResetAndThenTakesOtherTypes) {
  Task task{.input = {{not_a_number}, {1}}, .out_type = SampleType::int16};
  Reference stage = make_stage(backend(), task);
  EXPECT_EQ(run(backend(), stage, task).counts[0].not_finite, 1U);
  EXPECT_EQ(run(backend(), stage, task).counts[0].not_finite, 2U);
  for (const SampleType type : {SampleType::int16, SampleType::float64}) {
    stage.reset();
    task.out_type = type;
    EXPECT_TRUE(is_right(task, run(backend(), stage, task)));
  }
}

TEST_P(Referencing, AllocatesNothingOnceWarm) {
  if (!allocations()) GTEST_SKIP() << "this platform's linker cannot count allocations";
  const Task task = probe_task(300);
  Reference stage = make_stage(backend(), task);
  Block in = task.in_block();
  Block out(task.out_type, task.out_arrangement, task.channels(), task.frames());
  hand_over(backend(), in, out, [&](const auto& from, const auto& to) {
    stage.process(from, to);
    const auto before = allocations();
    for (int i = 0; i < 4; ++i) stage.process(from, to);
    EXPECT_EQ(allocations(), before);
  });
}

// Small enough for Oclgrind, which interprets every work-item.
using TinyReferencing = BackendTest;
FIRTH_RUN_ON(TinyReferencing, backends());

TEST_P(TinyReferencing, ReachesBothKernelsInBothPrecisions) {
  EXPECT_TRUE(passes(backend(), {decaying_noise(70, 18), {}, SampleType::float32}));
  EXPECT_TRUE(passes(backend(), {decaying_noise(5, 18), {}, SampleType::float64}));
  EXPECT_TRUE(passes(
      backend(), {.input = decaying_noise(70, 18), .out_arrangement = Arrangement::interleaved}));
}

Reference cpu_reference(ReferenceOptions options) {
  options.placement.device = "cpu";
  return Reference(options);
}

TEST(ReferenceOptions, AreChecked) {
  const auto refuses = [](const ReferenceOptions& options,
                          std::initializer_list<std::string_view> parts) {
    return throws<InvalidArgument>([&] { return cpu_reference(options); }, parts);
  };
  EXPECT_TRUE(refuses({.channels = 0}, {"channel"}));
  EXPECT_TRUE(refuses({.channels = max_channels + 1}, {"65,537", "65,536"}));
  EXPECT_TRUE(refuses({.channels = 3, .gain = {1, 2}}, {"2 gains", "3 channels"}));
  EXPECT_TRUE(refuses({.channels = 2, .gain = {1, 0}}, {"gain of channel 1"}));
  EXPECT_TRUE(refuses({.channels = 2, .gain = {infinity, 1}}, {"gain of channel 0"}));
  EXPECT_TRUE(refuses({.channels = 3, .baseline = {1, 2}}, {"2 baselines", "3 channels"}));
  EXPECT_TRUE(throws<DeviceError>([] { return Reference({.placement = {.device = "abacus"}}); },
                                  {"abacus"}));
}

TEST(ReferenceOptions, AnAutomaticDeviceIsTheCpu) {
  EXPECT_TRUE(Reference({.placement = {.device = "auto"}}).device().starts_with("cpu"));
}

TEST(ReferenceBlocks, ThatDoNotFitAreRefused) {
  Reference stage = cpu_reference({.channels = 3});
  std::vector<float> floats(12);
  std::vector<std::int16_t> integers(12);
  const View block = interleaved(floats, 3);
  const auto refuses = [&](ConstView in, View out, std::initializer_list<std::string_view> parts) {
    return throws<InvalidArgument>([&] { stage.process(in, out); }, parts);
  };
  stage.process(block.slice_frames(0, 0), block.slice_frames(0, 0));
  EXPECT_TRUE(refuses(interleaved(floats, 4), block, {"4 channels", "3"}));
  EXPECT_TRUE(refuses(block, block.slice_frames(0, 3), {"3 frames", "4"}));
  EXPECT_TRUE(refuses(block, interleaved(integers, 3), {"int16", "float32"}));
}

}  // namespace
}  // namespace firth::test
