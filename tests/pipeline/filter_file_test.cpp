// What only a C++ caller can reach. tests/cli has the formats and options.
#include "firth/filter_file.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace firth {
namespace {

class FilterFile : public testing::Test {
 protected:
  // Three blocks, so that reading, computing and writing do overlap.
  static constexpr std::size_t channels = 4;
  static constexpr std::size_t frames = 1'200'000;

  FilterFile() : samples(channels * frames) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i] = static_cast<std::int16_t>(i * 7919 % 2001);
    }
    folder.write("in.dat", samples);
  }

  JobSummary run() { return filter_file(folder / "in.dat", folder / "out.dat", options); }

  test::ScratchFolder folder;
  std::vector<std::int16_t> samples;
  FilterFileOptions options{.taps = Taps{0, 0, 2, 0, 0},
                            .phase = Phase::zero,
                            .skip = {"2"},
                            .raw = {.channels = channels, .type = SampleType::int16},
                            .placement = {"cpu", 2}};
};

TEST_F(FilterFile, TakesTapsFromMemoryAndTellsItsProgress) {
  std::vector<std::uint64_t> done;
  options.progress = [&](const Progress& progress) {
    EXPECT_EQ(progress.total_samples, samples.size());
    done.push_back(progress.samples);
  };
  const JobSummary summary = run();

  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (i % channels != 2) samples[i] = static_cast<std::int16_t>(2 * samples[i]);
  }
  EXPECT_TRUE(folder.read<std::int16_t>("out.dat") == samples);
  EXPECT_EQ(summary.channels[2].treatment, Treatment::copied);
  EXPECT_GE(done.size(), 4U);
  EXPECT_TRUE(std::is_sorted(done.begin(), done.end()));
  EXPECT_EQ(done.front(), 0U);
  EXPECT_EQ(done.back(), samples.size());
}

TEST_F(FilterFile, WritesSeveralOutputsOfSeveralSteps) {
  const Step doubled{.taps = Taps{2}};
  const Step delayed{.taps = Taps{0, 1}};
  options = {.steps = {doubled, delayed},
             .raw = options.raw,
             .also = {{folder / "other.dat", {doubled, doubled}}},
             .placement = options.placement};
  EXPECT_EQ(run().also.size(), 1U);

  std::vector<std::int16_t> first(samples.size());
  std::vector<std::int16_t> other(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (i >= channels) first[i] = static_cast<std::int16_t>(2 * samples[i - channels]);
    other[i] = static_cast<std::int16_t>(4 * samples[i]);
  }
  EXPECT_TRUE(folder.read<std::int16_t>("out.dat") == first);
  EXPECT_TRUE(folder.read<std::int16_t>("other.dat") == other);
}

TEST_F(FilterFile, RefusesTheMembersOfOneStepBesideAListOfSteps) {
  options.steps = {Step{.reference = Statistic::mean}};
  EXPECT_THROW(run(), InvalidArgument);
}

TEST_F(FilterFile, CanBeCancelledAtEveryCall) {
  folder.write("out.dat", std::string("old"));
  options.overwrite = Overwrite::replace;
  for (int allowed = 0; allowed < 5; ++allowed) {
    options.progress = [calls = 0, allowed](const Progress&) mutable {
      if (calls++ == allowed) throw std::domain_error("enough");
    };
    EXPECT_THROW(run(), std::domain_error);
    EXPECT_EQ(folder.read<char>("out.dat"), (std::vector{'o', 'l', 'd'}));
    EXPECT_EQ(folder.file_count(), 2);
  }
}

TEST_F(FilterFile, FailsCleanlyIfTheInputShrinks) {
  options.progress = [&](const Progress&) {
    std::filesystem::resize_file(folder / "in.dat", 5'000'000);
  };
  EXPECT_TRUE(test::throws<FileError>([&] { run(); }, {"in.dat", "became shorter"}));
  EXPECT_EQ(folder.file_count(), 1);
}

}  // namespace
}  // namespace firth
