// The choice of kernels, on devices that the tests cannot run on.
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "dsp/stages/fir/opencl/tuning.hpp"

namespace firth::dsp::opencl {
namespace {

constexpr std::size_t largest_buffer = std::size_t{1} << 30;

struct Limits {
  std::size_t group;
  std::size_t local_bytes;
  SampleType real;

  [[nodiscard]] Methods methods(std::size_t filters = 1) const {
    DeviceInfo device;
    device.max_group_size = group;
    device.max_group_shape = {group, 1, 1};
    device.local_memory = local_bytes;
    device.extensions = {"cl_nv_compiler_options"};
    device.compute_units = 100;
    device.max_allocation = largest_buffer;
    return {device, real, Algorithm::automatic, filters};
  }

  void expect_to_hold(const Method& method, std::size_t taps) const {
    const FftForm& form = method.form;
    const std::size_t cells = form.points / 16 * 17 * form.lanes * (form.in_halves ? 1 : 2);
    EXPECT_LE(form.group(), group) << taps << " taps";
    EXPECT_LE(cells * size_of(real), local_bytes) << taps << " taps";
    EXPECT_GE(2 * method.fft_size, taps);
  }
};

std::vector<Limits> all_limits() {
  std::vector<Limits> all;
  for (const SampleType real : {SampleType::float32, SampleType::float64}) {
    all.insert(all.end(), {{1024, 48 << 10, real}, {256, 64 << 10, real}, {64, 16 << 10, real}});
  }
  return all;
}

const std::vector<std::size_t> tap_counts{17, 513, 514, 2049, 4097, 8192, 8193, 33'001, max_taps};

TEST(OpenclMethods, FitTheDevice) {
  std::size_t with_lanes = 0;
  for (const Limits& limits : all_limits()) {
    for (const std::size_t taps : tap_counts) {
      for (const std::size_t count : {2, 30, 60'000}) {
        limits.expect_to_hold(limits.methods().for_rows({taps}, count, count), taps);
        if (const std::optional<Method> method =
                limits.methods().for_interleaved({taps}, count, count, count)) {
          limits.expect_to_hold(*method, taps);
          ++with_lanes;
        }
      }
    }
  }
  EXPECT_GT(with_lanes, 0U);
}

TEST(OpenclMethods, HaveSpectraThatFitABuffer) {
  const Limits limits{1024, 48 << 10, SampleType::float64};
  const auto bytes_of_a_spectrum = [&](std::size_t filters) {
    return limits.methods(filters).for_rows({50'001}, 140, 500'000).fft_size * 2 * sizeof(double);
  };
  ASSERT_GT(140 * bytes_of_a_spectrum(1), largest_buffer);
  EXPECT_LE(140 * bytes_of_a_spectrum(140), largest_buffer);
}

// Tiles from the host are smaller than this, and should not wait for another program.
TEST(OpenclMethods, AreInPartsOrInARingOnlyForLargeTiles) {
  const Methods methods = Limits{1024, 48 << 10, SampleType::float32}.methods();
  for (const std::size_t channels : {16, 384}) {
    const bool is_large = channels == 384;
    EXPECT_EQ(methods.for_rows({8191}, channels, 1 << 19).form.parts > 1, is_large);
    EXPECT_EQ(methods.for_rows({33'001}, channels, 1 << 19).form.in_ring, is_large);
    const Method interleaved =
        methods.for_interleaved({511}, channels, 1 << 19, channels).value_or(Method{});
    EXPECT_EQ(interleaved.form.parts > 1, is_large);
  }
}

TEST(OpenclMethods, HaveMoreLanesWhereFramesDoNotStartOnSectors) {
  const Limits limits{1024, 48 << 10, SampleType::float32};
  const auto method_for = [&](std::size_t frame_stride) {
    return limits.methods().for_interleaved({31}, 384, 1 << 19, frame_stride).value_or(Method{});
  };
  EXPECT_GT(method_for(385).form.lanes, method_for(384).form.lanes);
  EXPECT_EQ(method_for(392), method_for(384));
  limits.expect_to_hold(method_for(385), 31);
}

TEST(OpenclMethods, NeedNoOtherProgramOnceSettled) {
  for (const Limits& limits : all_limits()) {
    for (const std::size_t taps : tap_counts) {
      for (const std::size_t first : {30, 1'000'000}) {
        Methods methods = limits.methods();
        const std::vector<FftForm> built = methods.settle_on({taps}, first);
        EXPECT_FALSE(methods.for_interleaved({taps}, 64, first, 64));
        for (const std::size_t fewer : {std::size_t{1}, taps / 2, taps}) {
          for (const std::size_t outputs : {1, 1'000'000}) {
            const Method method = methods.for_rows({fewer}, 64, outputs);
            limits.expect_to_hold(method, fewer);
            EXPECT_EQ(std::ranges::count(built, method.form), 1) << fewer << " of " << taps;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace firth::dsp::opencl
