// Envelopes and windows on every back end, in any blocks. tests/python compares them with SciPy.
#include <cmath>
#include <numbers>

#include "dsp/support/chains.hpp"

namespace firth::test {
namespace {

using Features = BackendTest;
FIRTH_RUN_ON(Features, backends_and_sharing());

// Channel c is a tone of amplitude c + 1.
Signal rising_tones(std::size_t channels, std::size_t frames, double cycles_per_frame) {
  Signal signal(channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const double angle = 2 * std::numbers::pi * cycles_per_frame * static_cast<double>(frame);
      signal[channel].push_back(static_cast<double>(channel + 1) * std::sin(angle));
    }
  }
  return signal;
}

Signal frames_between(Signal signal, std::size_t first, std::size_t end) {
  for (std::vector<double>& row : signal) row = {row.data() + first, row.data() + end};
  return signal;
}

TEST_P(Features, TinyTheEnvelopeOfAToneIsItsAmplitude) {
  const Step step{.design = {.band = Band{20, 30}, .transition = {19}},
                  .phase = Phase::causal,
                  .envelope = true};
  const ChainJob job{{step}, rising_tones(2, 70, 0.25), {.rate = 100}};
  EXPECT_TRUE(is_near(frames_between(run(backend(), job), 60, 70),
                      {std::vector(10, 1.0), std::vector(10, 2.0)}, 0.02));
}

TEST_P(Features, AnEnvelopeIsTheSameInAnyBlocksAndWindow) {
  for (const Phase phase : {Phase::zero, Phase::causal}) {
    ChainJob job{{{.design = {.band = Band{10, 30}}, .phase = phase, .envelope = true}},
                 noise(37, 5000, 1000),
                 {.rate = 200}};
    const Signal expected = run(native_backend(), job);
    job.blocks = {1, 700, 33};
    job.saved_at = 1234;
    job.in_arrangement = Arrangement::interleaved;
    Chain chain = make_chain(backend(), job);
    EXPECT_TRUE(is_near(run(backend(), job, chain), expected, 0.01));
    EXPECT_TRUE(is_near(run_window(backend(), job, chain, {2000, 2100}),
                        frames_between(expected, 2000, 2100), 0.01));
  }
}

TEST_P(Features, ThePowerOfAToneIsHalfItsSquareInItsOwnBand) {
  const ChainJob job{{{.every = Every{1, 0.5}, .power = {{8, 13}, {20, 30}}}},
                     rising_tones(2, 349, 0.1),
                     {.rate = 100}};
  const std::vector none(5, 0.0);
  EXPECT_TRUE(
      is_near(run(backend(), job), {std::vector(5, 0.5), none, std::vector(5, 2.0), none}, 1e-5));
  EXPECT_EQ(make_chain(backend(), job).delay(), -49.5);
}

// The first sample of a window's first channel, and the last of its last.
std::vector<float> corners_of(const ArrayView& windows) {
  const std::size_t samples = windows.shape[1] * windows.shape[2];
  std::vector<float> corners;
  for (std::size_t first = 0; first < windows.values.size(); first += samples) {
    corners.insert(corners.end(), {windows.values[first], windows.values[first + samples - 1]});
  }
  return corners;
}

TEST_P(Features, WindowsLieOnTheirGridInAnyBlocksAndWindow) {
  constexpr std::size_t frames = 3000;
  constexpr std::size_t length = 20;
  const Step doubled{.taps = Taps{0.0, 2.0, 0.0}, .phase = Phase::zero};
  for (const double hop : {1.0, 7.25, 20.0, 53.5}) {
    const Step windows{
        .pick = {"2", "0"}, .every = Every{length, hop}, .model = WindowModel{.run = corners_of}};
    ChainJob job{{doubled, windows, doubled}, noise(3, frames, 1000), {.rate = 1}};
    Signal expected(2);
    for (double time = 0; std::round(time) + length <= frames; time += hop) {
      const auto start = static_cast<std::size_t>(std::round(time));
      expected[0].push_back(4 * job.input[2][start]);
      expected[1].push_back(4 * job.input[0][start + length - 1]);
    }
    job.blocks = {1, 5, 1100, 0, 40};
    job.saved_at = 1141;
    Chain chain = make_chain(backend(), job);
    EXPECT_EQ(chain.output().rate, 1 / hop);
    EXPECT_EQ(chain.delay(), -9.5);
    EXPECT_TRUE(is_near(run(backend(), job, chain), expected, 0.02)) << "hop " << hop;
    EXPECT_TRUE(is_near(run_window(backend(), job, chain, {31, 40}),
                        frames_between(expected, 31, 40), 0.02));
  }
}

}  // namespace
}  // namespace firth::test
