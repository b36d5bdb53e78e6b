// What the host keeps while another device filters small blocks is enough to go on from.
#include "dsp/fir/backlog.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "dsp/native/native_backend.hpp"

namespace firth::dsp {
namespace {

TEST(Backlog, ReplaysTheLatestFramesOfAnyRunOfBlocks) {
  constexpr std::size_t channels = 3;
  constexpr std::size_t taps = 100;
  const FilterBank bank(Taps(std::vector<double>(taps, 1)), channels, 1);
  const Coding coding = make_coding({.channels = channels}, SampleType::int16, SampleType::int16);
  const Overrides overrides;
  const auto backend = native::make_backend({&coding, &bank, 1, &overrides});
  const Timeline timeline(taps, {});
  Engine engine(*backend, bank, timeline, Pad::zero, Algorithm::automatic);
  Backlog backlog(timeline.keep());

  const auto value = [](std::size_t channel, std::size_t frame) {
    return static_cast<std::int16_t>(1 + (channels * frame) + channel);
  };
  std::size_t position = 0;
  const auto add_as = [&]<class T>(std::vector<T> memory) {
    const std::size_t frames = memory.size() / channels;
    const View block = position % 2 == 0 ? planar(memory, channels) : interleaved(memory, channels);
    for (std::size_t i = 0; i < memory.size(); ++i) {
      const std::size_t channel = i % channels;
      const std::size_t frame = i / channels;
      *static_cast<T*>(block.at(channel, frame)) = value(channel, position + frame);
    }
    backlog.stage(Samples::of(block));
    backlog.commit();
    position += frames;
  };
  // A block that is filtered in place comes as floats.
  const auto add = [&](std::size_t frames) {
    if (position % 3 == 0) {
      add_as(std::vector<float>(channels * frames));
    } else {
      add_as(std::vector<std::int16_t>(channels * frames));
    }
  };

  // The longest small block has 256 frames.
  const std::vector<std::vector<std::size_t>> runs{
      {101}, {7}, {100, 256, 100, 256, 1}, {256, 256, 256}, std::vector<std::size_t>(150, 7)};
  for (const std::vector<std::size_t>& run : runs) {
    for (const std::size_t frames : run) add(frames);
    EXPECT_EQ(engine.position() + backlog.frames(), position);
    backlog.replay(engine);
    EXPECT_EQ(engine.position(), position);

    std::vector<double> expected;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      for (std::size_t frame = position - timeline.keep(); frame < position; ++frame) {
        expected.push_back(value(channel, frame));
      }
    }
    EXPECT_EQ(engine.read_history(), expected) << "at frame " << position;
  }
}

}  // namespace
}  // namespace firth::dsp
