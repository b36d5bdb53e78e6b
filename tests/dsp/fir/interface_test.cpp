// What does not depend on the back end: refusals, limits, warnings, and the saved state's checks.
#include <cmath>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "base/hash.hpp"
#include "dsp/fir/harness.hpp"
#include "firth/error.hpp"
#include "support/errors.hpp"

namespace firth::test {
namespace {

Fir cpu_fir(const Taps& taps, FirOptions options = {}) {
  options.placement.device = "cpu";
  return Fir(taps, options);
}

testing::AssertionResult refuses(const FirOptions& options,
                                 std::initializer_list<std::string_view> parts) {
  return throws<InvalidArgument>([&] { return cpu_fir({1, 2, 1}, options); }, parts);
}

TEST(FirOptions, AreChecked) {
  EXPECT_TRUE(refuses({.channels = 0}, {"channel"}));
  EXPECT_TRUE(refuses({.channels = max_channels + 1}, {"65,537", "65,536"}));
  EXPECT_TRUE(refuses({.decimate = 0}, {"decimat"}));
  EXPECT_TRUE(refuses({.decimate = max_taps + 1}, {"decimat", "4,194,305", "4,194,304"}));
  EXPECT_TRUE(refuses({.channels = 3, .baseline = {1, 2}}, {"baseline", "2", "3"}));
  EXPECT_TRUE(refuses({.baseline = {std::nan("")}}, {"baseline"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return cpu_fir(random_bank(5, 3, 3), {.channels = 4}); },
                                      {"3", "4"}));
}

TEST(FirOptions, ADeviceThatMatchesNothingIsAnError) {
  EXPECT_TRUE(throws<DeviceError>([] { return Fir({1}, {.placement = {.device = "abacus"}}); },
                                  {"abacus"}));
}

TEST(FirOptions, AStateTooLargeForMemoryIsRefusedAtOnce) {
  const Taps taps = std::vector(max_taps, 1.0);
  EXPECT_TRUE(throws<OutOfMemory>([&] { return cpu_fir(taps, {.channels = max_channels}); },
                                  {"iB", "available"}));
}

TEST(FirOptions, AutomaticPrecisionIsWideOnlyWhereItMustBe) {
  const auto precision = [](const Taps& taps, SampleType type, double baseline) {
    return run(native_backend(), {.taps = taps,
                                  .input = {{1}},
                                  .options = {.baseline = {baseline}},
                                  .in_type = type,
                                  .out_type = type})
        .precision;
  };
  EXPECT_EQ(precision({8, -8}, SampleType::int16, 65'536), Precision::float32);
  EXPECT_EQ(precision({8, -9}, SampleType::int16, 0), Precision::float64);
  EXPECT_EQ(precision({1}, SampleType::uint16, -65'537), Precision::float64);
  EXPECT_EQ(precision({1}, SampleType::int32, 0), Precision::float64);
  EXPECT_EQ(precision({100}, SampleType::float32, 0), Precision::float32);
}

TEST(FirWarnings, NameTapsThatAreNotLinearPhase) {
  const auto warnings = [](const Taps& taps, Phase phase) {
    const Fir fir = cpu_fir(taps, {.channels = 2, .phase = phase});
    std::string all;
    for (const std::string& warning : fir.warnings()) all += warning;
    return all;
  };
  EXPECT_NE(warnings({1, 2, 3}, Phase::zero).find("linear"), std::string::npos);
  EXPECT_NE(warnings(Taps::per_channel({1, 2, 1, 1, 2, 3}, 2), Phase::zero).find("linear"),
            std::string::npos);
  EXPECT_EQ(warnings({1, 2, 3}, Phase::causal), "");
  EXPECT_EQ(warnings({1, 2, 1}, Phase::zero), "");
  EXPECT_EQ(warnings({1, 0, -1}, Phase::zero), "");
  EXPECT_EQ(warnings({0.1, 0.2, std::nextafter(0.1, 1.0)}, Phase::zero), "");
}

TEST(FirBlocks, ThatDoNotFitAreRefusedAndChangeNothing) {
  const Job job{.taps = random_taps(21), .input = noise(3, 100), .options = {.phase = Phase::zero}};
  Fir fir = make_fir(native_backend(), job);
  Feeder feeder(native_backend(), job);
  feeder.feed(fir, 50);

  std::vector<float> floats(60);
  std::vector<float> more_floats(60);
  std::vector<std::int16_t> integers(60);
  const ConstView in = interleaved(floats, 3);
  const View out = interleaved(more_floats, 3);
  const auto is_refused = [&](ConstView from, View to,
                              std::initializer_list<std::string_view> parts) {
    return throws<InvalidArgument>([&] { return fir.process(from, to); }, parts);
  };
  EXPECT_TRUE(is_refused(interleaved(floats, 4), out, {"4", "3"}));
  EXPECT_TRUE(is_refused(in, interleaved(more_floats, 2), {"2", "3"}));
  EXPECT_TRUE(is_refused(in, out.slice_frames(0, 19), {"19", "20"}));
  EXPECT_TRUE(is_refused(interleaved(integers, 3), out, {"int16", "float32"}));
  EXPECT_TRUE(is_refused(in, interleaved(integers, 3), {"int16", "float32"}));
  EXPECT_TRUE(is_refused({nullptr, SampleType::float32, 3, 20, 1, 3}, out, {}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { return fir.finish(out.slice_frames(0, 9)); }, {"9", "10"}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { return fir.finish(interleaved(integers, 3)); }, {"int16"}));

  EXPECT_TRUE(is_right(job, feeder.finish(fir)));
}

TEST(FirBlocks, AMissingValueMustFitTheOutput) {
  Fir fir = cpu_fir({1}, {.missing_value = -1});
  const std::vector<float> in(4);
  std::vector<std::uint16_t> unsigned_out(4);
  std::vector<std::int16_t> signed_out(4);
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { return fir.process(planar(in, 1), planar(unsigned_out, 1)); }, {"-1", "uint16"}));
  EXPECT_EQ(fir.process(planar(in, 1), planar(signed_out, 1)), 4U);
}

TEST(FirBlocks, MayBeEmptyVectors) {
  Fir fir = cpu_fir({1, 2, 1}, {.channels = 2, .phase = Phase::zero});
  std::vector<float> none;
  EXPECT_EQ(fir.process(interleaved(none, 2), interleaved(none, 2)), 0U);
  EXPECT_EQ(fir.finish(interleaved(none, 2)), 0U);
}

TEST(FirBlocks, MayRepeatOneChannelWithAStrideOfZero) {
  Fir fir = cpu_fir(Taps::per_channel({1, 1, 1, -1}, 2), {.channels = 2});
  const std::vector<std::int16_t> in = {1, 2, 4};
  std::vector<std::int16_t> out(6);
  fir.process({in.data(), SampleType::int16, 2, 3, 0, 1}, planar(out, 2));
  EXPECT_EQ(out, (std::vector<std::int16_t>{1, 3, 6, 1, 1, 2}));
}

TEST(FirBlocks, OnADeviceMustLieInABufferOfTheFiltersContext) {
  if (opencl_is_absent()) GTEST_SKIP() << "there is no OpenCL device";
  const Device device = select_device(opencl_backend().device);
  const Context context(device);
  const DeviceView own = planar(context.upload(std::vector<float>{1, 2, 4}), 1);
  const DeviceView foreign = planar(Context(device).allocate<float>(3), 1);
  DeviceView too_long = own;
  too_long.frames = 4;
  DeviceView before_the_start = own;
  before_the_start.frame_stride = -1;

  Fir fir(context.queue(), {1, 1});
  const auto is_refused = [&](const DeviceView& in, const DeviceView& out, std::string_view part) {
    return throws<InvalidArgument>([&] { return fir.process(in, out); }, {part});
  };
  EXPECT_TRUE(is_refused(foreign, own, "context"));
  EXPECT_TRUE(is_refused(own, foreign, "context"));
  EXPECT_TRUE(is_refused(too_long, too_long, "buffer"));
  EXPECT_TRUE(is_refused(own, before_the_start, "buffer"));
  EXPECT_TRUE(throws<InvalidArgument>([&] { return cpu_fir({1}).process(own, own); }, {"Queue"}));

  // Blocks in either memory continue the same stream.
  std::vector<float> next = {8};
  fir.process(own, own);
  fir.process(planar(next, 1), planar(next, 1));
  EXPECT_NEAR(own.buffer.as<float>().download()[2], 6, 1e-5);
  EXPECT_NEAR(next[0], 12, 1e-5);
}

TEST(FirBlocks, OnADeviceMayOverlapThroughASlice) {
  if (opencl_is_absent()) GTEST_SKIP() << "there is no OpenCL device";
  const Context context(select_device(opencl_backend().device));
  constexpr std::size_t frames = 20'000;
  constexpr std::size_t shift = 1024;
  std::vector<float> ramp(frames + shift);
  std::iota(ramp.begin(), ramp.end(), 0.F);
  const Buffer<float> both = context.upload(ramp);
  const Buffer<float> out = both.slice(shift, frames);

  Fir(context.queue(), {1, 1}).process(planar(both, 1).slice_frames(0, frames), planar(out, 1));
  const std::vector<float> sums = out.download();
  for (std::size_t i = 1; i < frames; ++i) ASSERT_EQ(sums[i], (2 * ramp[i]) - 1) << i;
}

TEST(FirBlocks, CannotWriteManySamplesToOnePlace) {
  std::vector<float> samples(4);
  const View one_place{samples.data(), SampleType::float32, 2, 2};
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { return cpu_fir({1}, {.channels = 2}).process(planar(samples, 2), one_place); },
      {"stride of 0"}));
}

TEST(FirOptions, AnyNumberOfThreadsMayBeAllowed) {
  EXPECT_TRUE(passes(native_backend(), {.taps = random_taps(5),
                                        .input = noise(2, 1000),
                                        .options = {.placement = {.threads = SIZE_MAX}}}));
}

TEST(FirObject, ChoosesADeviceByItselfAndCanBeMoved) {
  const Job job{.taps = random_taps(21), .input = noise(2, 100)};
  Fir fir(job.taps, {.channels = 2, .placement = {.device = "auto"}});
  Feeder feeder(native_backend(), job);
  feeder.feed(fir, 30);
  EXPECT_NE(fir.device(), "");
  Fir moved = std::move(fir);
  feeder.feed(moved, 60);
  fir = std::move(moved);
  EXPECT_TRUE(is_right(job, feeder.finish(fir)));
}

class FirState : public testing::Test {
 protected:
  FirState() {
    feeder.feed(fir, 20);
    state = fir.save_state();
  }

  testing::AssertionResult is_refused_by(const Job& other,
                                         std::initializer_list<std::string_view> parts) {
    return throws<InvalidArgument>([&] { make_fir(native_backend(), other).restore_state(state); },
                                   parts);
  }

  Job job{.taps = {1, 2, 3, 2, 1}, .input = noise(3, 40), .options = {.phase = Phase::zero}};
  Fir fir = make_fir(native_backend(), job);
  Feeder feeder{native_backend(), job};
  std::vector<std::byte> state;
};

TEST_F(FirState, FromAnotherKindOfStreamIsRefused) {
  const auto with = [&](const FirOptions& options) { return Job{job.taps, job.input, options}; };
  EXPECT_TRUE(is_refused_by({job.taps, noise(4, 1), job.options}, {"3", "4", "channels"}));
  EXPECT_TRUE(is_refused_by({{1, 2, 1}, job.input, job.options}, {"taps"}));
  EXPECT_TRUE(is_refused_by({{1, 2, 4, 2, 1}, job.input, job.options}, {"taps"}));
  EXPECT_TRUE(is_refused_by(with({.phase = Phase::causal}), {"phase"}));
  EXPECT_TRUE(is_refused_by(with({.phase = Phase::zero, .pad = Pad::edge}), {"pad"}));
  EXPECT_TRUE(is_refused_by(with({.phase = Phase::zero, .decimate = 2}), {"decimat"}));
  EXPECT_TRUE(is_refused_by(with({.phase = Phase::zero, .baseline = {0, 1, 0}}), {"baseline"}));
}

TEST_F(FirState, ThatIsDamagedIsRefusedAndChangesNothing) {
  feeder.feed(fir, 30);
  for (std::size_t i = 0; i < state.size(); ++i) {
    EXPECT_THROW(fir.restore_state(std::span(state).first(i)), InvalidArgument) << "cut at " << i;
    state[i] ^= std::byte{0x10};
    EXPECT_THROW(fir.restore_state(state), InvalidArgument) << "changed at " << i;
    state[i] ^= std::byte{0x10};
  }
  state.push_back({});
  EXPECT_THROW(fir.restore_state(state), InvalidArgument);
  EXPECT_TRUE(is_right(job, feeder.finish(fir)));
}

TEST_F(FirState, SavedAfterFinishStartsANewSignal) {
  EXPECT_TRUE(is_right(job, feeder.finish(fir)));
  Fir next = make_fir(native_backend(), job);
  next.restore_state(fir.save_state());
  EXPECT_TRUE(is_right(job, Feeder(native_backend(), job).finish(next)));
}

TEST_F(FirState, GoesOnPastFrame2ToThe32) {
  // The state's position is moved to 10 frames short of that, and its checksum made anew.
  constexpr std::size_t position_offset = 56;
  const std::uint64_t position = (std::uint64_t{1} << 32) - 10;
  std::memcpy(&state[position_offset], &position, sizeof position);
  const std::size_t checked_bytes = state.size() - sizeof(std::uint64_t);
  const std::uint64_t checksum = hash_bytes(std::span(state).first(checked_bytes));
  std::memcpy(&state[checked_bytes], &checksum, sizeof checksum);
  fir.restore_state(state);
  feeder.feed(fir, 30);
  feeder.feed(fir, 31);
  EXPECT_TRUE(is_right(job, feeder.finish(fir)));
}

TEST(FirStateFormat, Version1IsStillRead) {
  // Saved by release 0.1.0 after the int16 frames {4000, 1}, {3, 2} and {5, 3}. It must never
  // change.
  constexpr std::array<std::uint64_t, 21> words = {0x5249464854524946,
                                                   0x0000000100000001,
                                                   2,
                                                   3,
                                                   1,
                                                   0xB11D21BAF3D857BF,
                                                   0xEE310E5BD61DC2CE,
                                                   3,
                                                   2,
                                                   0,
                                                   0,
                                                   0,
                                                   0x40BF3D0000000000,
                                                   0x40AF400000000000,
                                                   0x4008000000000000,
                                                   0x4014000000000000,
                                                   0xBFF0000000000000,
                                                   0,
                                                   0x3FF0000000000000,
                                                   0x4000000000000000,
                                                   0x6F461A25A122FBBF};
  Fir fir = cpu_fir({1, 10, 100}, {.channels = 2, .phase = Phase::zero, .baseline = {0, 1}});
  fir.restore_state(std::as_bytes(std::span(words)));

  std::vector<std::int16_t> frame = {7, 5};
  ASSERT_EQ(fir.process(interleaved(frame, 2), interleaved(frame, 2)), 1U);
  EXPECT_EQ(frame, (std::vector<std::int16_t>{357, 125}));
  ASSERT_EQ(fir.finish(interleaved(frame, 2)), 1U);
  EXPECT_EQ(frame, (std::vector<std::int16_t>{579, 247}));
  EXPECT_EQ(fir.counts(), (std::vector<ChannelCounts>{{.clipped = 2}, {}}));
}

}  // namespace
}  // namespace firth::test
