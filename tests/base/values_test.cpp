#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "firth/taps.hpp"
#include "firth/view.hpp"
#include "support/errors.hpp"

namespace firth {
namespace {

using test::throws;

TEST(View, AddressesBothLayouts) {
  std::vector<std::int16_t> samples(12);
  EXPECT_EQ(interleaved(samples, 3).at(1, 2), &samples[7]);
  EXPECT_EQ(planar(samples, 3).at(1, 2), &samples[6]);
  const ConstView part = interleaved(samples, 3).slice_channels(1, 2).slice_frames(2, 1);
  EXPECT_EQ(part.at(1, 0), &samples[8]);
  EXPECT_EQ(part.type, SampleType::int16);
}

TEST(View, RefusesPartOfAFrame) {
  const std::vector<float> samples(10);
  EXPECT_TRUE(throws<InvalidArgument>([&] { return interleaved(samples, 4); }, {"2 left over"}));
}

TEST(SampleType, NamesParse) {
  EXPECT_EQ(parse_sample_type("uint16"), SampleType::uint16);
  EXPECT_EQ(name_of(SampleType::float64), "float64");
  EXPECT_TRUE(throws<InvalidArgument>([] { return parse_sample_type("i2"); }, {"i2", "int16"}));
}

TEST(Taps, SplitsIntoFilters) {
  const Taps taps = Taps::per_channel({1, 2, 3, 4, 5, 6}, 2);
  EXPECT_EQ(taps.length(), 3U);
  EXPECT_EQ(taps.filter(1)[0], 4);
}

TEST(Taps, RefusesWhatCannotFilter) {
  EXPECT_TRUE(throws<InvalidArgument>([] { return Taps(std::vector<double>()); }, {"one tap"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return Taps{1.0, std::nan("")}; }, {"tap 1", "nan"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return Taps::per_channel({1, 2, 3}, 2); }, {"3", "2"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return Taps(std::vector<double>(max_taps + 1)); },
                                      {"4,194,305", "4,194,304"}));
}

TEST(Text, WritesFigures) {
  EXPECT_EQ(with_commas(1'002'003), "1,002,003");
  EXPECT_EQ(byte_size(std::uint64_t{3} << 29), "1.5 GiB");
}

TEST(Text, TrimsAndSplits) {
  EXPECT_EQ(trim(" a b\r\n"), "a b");
  EXPECT_EQ(split("a,,B", ','), (std::vector<std::string_view>{"a", "", "B"}));
  EXPECT_EQ(lower_case("Fp1"), "fp1");
}

TEST(AlignedBuffer, RefusesMoreThanThereIs) {
  EXPECT_TRUE(throws<OutOfMemory>([] { return AlignedBuffer(std::size_t{1} << 50); },
                                  {"1.0 PiB", "available"}));
}

}  // namespace
}  // namespace firth
