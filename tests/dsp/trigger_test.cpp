#include "firth/trigger.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "firth/error.hpp"
#include "support/errors.hpp"

namespace firth {
namespace {

template <class T>
std::vector<T> decimate_in_blocks(TriggerDecimator& decimator, const std::vector<T>& values,
                                  std::size_t channels, std::size_t block) {
  std::vector<T> result(values.size());
  const ConstView in = interleaved(values, channels);
  const View out = interleaved(result, channels);
  std::size_t written = 0;
  for (std::size_t first = 0; first < in.frames; first += block) {
    const ConstView part = in.slice_frames(first, std::min(block, in.frames - first));
    written +=
        decimator.process(part, out.slice_frames(written, decimator.output_frames(part.frames)));
  }
  written += decimator.finish(out.slice_frames(written, out.frames - written));
  result.resize(written * channels);
  return result;
}

TEST(TriggerDecimator, KeepsShortPulsesHoweverTheBlocksAreCut) {
  const std::vector<std::int16_t> pulses = {0, 0, 1, 0, 0, 0, 0, 1, 0, 0};
  TriggerDecimator decimator(1, 2);
  for (const std::size_t block : {1, 3, 10}) {
    EXPECT_EQ(decimate_in_blocks(decimator, pulses, 1, block),
              (std::vector<std::int16_t>{0, 1, 0, 1, 0}));
  }
  EXPECT_EQ(decimator.lost_changes(), std::vector<std::uint64_t>{0});
}

template <class T>
void check_crowded_changes() {
  // Channel 0 changes six times, and channel 1 only in the last, short group.
  const std::vector<T> values = {0, 0, -5, 0, 6, 0, 7, 0, 0, 0, 8, 0, 0, -9};
  TriggerDecimator decimator(2, 3);
  EXPECT_EQ(decimate_in_blocks(decimator, values, 2, 2), (std::vector<T>{-5, 0, 6, 0, 7, -9}));
  EXPECT_EQ(decimator.lost_changes(), (std::vector<std::uint64_t>{3, 0}));
}

TEST(TriggerDecimator, DelaysCodesThatShareAFrame) {
  std::vector<std::int32_t> codes(30);
  codes[6] = 11;
  codes[7] = 22;
  codes[28] = 33;
  TriggerDecimator decimator(1, 5);
  for (const std::size_t block : {1, 7, 30}) {
    EXPECT_EQ(decimate_in_blocks(decimator, codes, 1, block),
              (std::vector<std::int32_t>{0, 11, 22, 0, 0, 33}));
  }
  EXPECT_EQ(decimator.lost_changes(), std::vector<std::uint64_t>{0});
}

TEST(TriggerDecimator, CatchesUpAfterMoreChangesThanMayWait) {
  std::vector<std::int16_t> codes = {1, 2, 3, 4, 5, 6};
  codes.resize(50, 9);
  TriggerDecimator decimator(1, 10);
  EXPECT_EQ(decimate_in_blocks(decimator, codes, 1, 50),
            (std::vector<std::int16_t>{1, 2, 3, 9, 9}));
  EXPECT_EQ(decimator.lost_changes(), std::vector<std::uint64_t>{3});
}

TEST(TriggerDecimator, CountsTheChangesThatItLoses) {
  check_crowded_changes<std::int16_t>();
  check_crowded_changes<std::int32_t>();
  check_crowded_changes<double>();
}

TEST(TriggerDecimator, RefusesViewsThatDoNotFit) {
  EXPECT_THROW(TriggerDecimator(1, 0), InvalidArgument);
  EXPECT_THROW(TriggerDecimator(SIZE_MAX, 2), InvalidArgument);
  TriggerDecimator decimator(1, 2);
  const std::vector<std::int16_t> in(4);
  std::vector<std::int16_t> small(1);
  std::vector<float> other(4);
  EXPECT_THROW(decimator.process(planar(in, 1), planar(small, 1)), InvalidArgument);
  EXPECT_THROW(decimator.process({nullptr, SampleType::int16, 1, 1, 1, 1}, planar(small, 1)),
               InvalidArgument);
  EXPECT_THROW(decimator.process(planar(in, 2), planar(small, 1)), InvalidArgument);
  EXPECT_TRUE(test::throws<InvalidArgument>(
      [&] { decimator.process(planar(in, 1), planar(other, 1)); }, {"int16", "float32"}));
}

}  // namespace
}  // namespace firth
