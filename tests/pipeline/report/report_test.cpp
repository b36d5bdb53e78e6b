// The numbers behind the report's pictures. tests/cli/test_report.py reads whole pages.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "pipeline/report/chart.hpp"
#include "pipeline/report/excerpts.hpp"
#include "pipeline/report/markup.hpp"

namespace firth::pipeline {
namespace {

constexpr double tone_cycles = 1.0 / 64;

/// Interleaved: channel c is a tone of amplitude c + 1 on a large offset.
std::vector<double> tones(std::size_t channels, std::size_t frames) {
  std::vector<double> samples;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const double tone = std::sin(2 * std::numbers::pi * tone_cycles * static_cast<double>(frame));
    for (std::size_t c = 0; c < channels; ++c)
      samples.push_back(1e9 + (tone * static_cast<double>(c + 1)));
  }
  return samples;
}

void feed(Excerpts& excerpts, ConstView all, std::size_t block) {
  for (std::size_t first = 0; first < all.frames; first += block) {
    excerpts.add(all.slice_frames(first, std::min(block, all.frames - first)));
  }
  excerpts.end_segment();
}

TEST(Excerpts, FindTheFrequencyAndPowerOfAToneWhateverTheBlocks) {
  constexpr std::size_t channels = 70;
  for (const std::size_t frames : {640, 10'240}) {
    const std::vector<double> samples = tones(channels, frames);
    for (const std::size_t block : {1, 7, 5000}) {
      Excerpts excerpts({.channels = channels, .input_frames = frames}, Side::input);
      feed(excerpts, interleaved(samples, channels), block);

      EXPECT_EQ(excerpts.details().back().channel, channels - 1);
      for (const Excerpts::Detail& detail : excerpts.details()) {
        const double rms = static_cast<double>(detail.channel + 1) / std::numbers::sqrt2;
        const double bin_width = 0.5 / static_cast<double>(detail.power.size() - 1);
        const auto peak = std::ranges::max_element(detail.power) - detail.power.begin();
        double power = 0;
        for (std::size_t bin = 0; bin < detail.power.size(); ++bin)
          power += detail.density(bin) * bin_width;
        EXPECT_EQ(static_cast<double>(peak) * bin_width, tone_cycles);
        EXPECT_NEAR(std::sqrt(power), rms, 1e-3 * rms);
        EXPECT_NEAR(excerpts.deviation(detail.channel), rms, 1e-2 * rms);
      }
    }
  }
}

TEST(Excerpts, DoNotLeakATransientAtTheEdgeIntoTheLowestBin) {
  std::vector<double> samples(4096);
  samples.front() = 1000;  // The taper leaves under a millionth of it.
  Excerpts excerpts({.channels = 1, .input_frames = samples.size()}, Side::input);
  feed(excerpts, planar(samples, 1), samples.size());
  EXPECT_LT(excerpts.details().front().density(1), 1e-6);
}

TEST(Excerpts, ShowTheSameMomentsOnBothSidesOfDecimationAndGaps) {
  constexpr std::size_t factor = 7;
  const std::vector<std::size_t> segments = {10'001, 3, 30'003, 25'000};
  for (const std::uint64_t known_frames : {0, 65'007}) {
    const ExcerptPlan plan{.channels = 1, .input_frames = known_frames, .ratio = {1, factor}};
    Excerpts input(plan, Side::input);
    Excerpts output(plan, Side::output);
    std::int32_t clock = 0;
    for (const std::size_t frames : segments) {
      std::vector<std::int32_t> all;
      std::vector<std::int32_t> kept;
      for (std::size_t frame = 0; frame < frames; ++frame, ++clock) {
        all.push_back(clock);
        if (frame % factor == 0) kept.push_back(clock);
      }
      feed(input, planar(all, 1), 1000);
      feed(output, planar(kept, 1), 33);
    }
    const std::vector<double>& before = input.details()[0].stretch;
    const std::vector<double>& after = output.details()[0].stretch;
    ASSERT_GT(after.size(), 100);
    ASSERT_EQ(after.size(), (before.size() + factor - 1) / factor);
    for (std::size_t i = 0; i < after.size(); ++i) ASSERT_EQ(after[i], before[i * factor]);
    EXPECT_GT(before[0], 0);
  }
}

TEST(Excerpts, LookAtLittleOfALongStreamButCountEveryNaN) {
  constexpr std::size_t blocks = 1000;
  std::vector<float> block(2 * 5000, 1.0F);
  block[5000 + 17] = NAN;
  block[5000 + 18] = std::numeric_limits<float>::infinity();
  for (const std::uint64_t known_frames : {std::size_t{0}, blocks * 5000}) {
    Excerpts excerpts({.channels = 2, .input_frames = known_frames}, Side::input);
    for (std::size_t i = 0; i < blocks; ++i) excerpts.add(planar(block, 2));
    excerpts.end_segment();
    EXPECT_EQ(excerpts.not_finite(0), 0);
    EXPECT_EQ(excerpts.not_finite(1), 2 * blocks);
    EXPECT_EQ(excerpts.deviation(1), 0);
    EXPECT_EQ(excerpts.details()[1].density(1), 0);
    EXPECT_LT(excerpts.frames_in_windows(), excerpts.frames() / 4);
  }
}

TEST(Markup, KeepsAnyBytesAsText) {
  EXPECT_EQ(escaped("<a b=\"c\" d='e'>&"), "&#60;a b=&#34;c&#34; d=&#39;e&#39;&#62;&#38;");
  EXPECT_EQ(escaped("µV 脑 🧠"), "µV 脑 🧠");
  EXPECT_EQ(escaped("\xB5V"), "\uFFFDV");
  EXPECT_EQ(escaped(std::string_view("a\0\x1B", 3)), "a  ");
  EXPECT_EQ(escaped("\xC0\xBC"), "\uFFFD\uFFFD");
}

TEST(Markup, WritesNumbersForPeople) {
  EXPECT_EQ(readable(0.019449, 3), "0.0194");
  EXPECT_EQ(readable(44.99997), "45");
  EXPECT_EQ(readable(1000), "1000");
  EXPECT_EQ(readable(30000.3906, 6), "30,000.4");
  EXPECT_EQ(readable(-1.5e-7), "−1.5e-07");
  EXPECT_EQ(listed(std::vector<std::string>{"1", "2", "3.5"}), "1, 2 and 3.5");
}

TEST(Chart, ThinsALongLineButKeepsItsPeak) {
  Chart chart({0, 0, 100, 100}, "", {0, 1e6}, {0, 1});
  chart.line(
      1'000'000,
      [](std::size_t i) { return Point{static_cast<double>(i), i == 123'456 ? 0.75 : 0}; },
      ink::result);
  const std::string svg = chart.svg();
  EXPECT_LT(svg.size(), 6000);
  EXPECT_NE(svg.find("L12.3 25.0"), std::string::npos);
}

}  // namespace
}  // namespace firth::pipeline
