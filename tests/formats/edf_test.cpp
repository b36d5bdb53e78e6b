#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "firth/error.hpp"
#include "firth/recording.hpp"
#include "formats/edf/range.hpp"
#include "formats/edf/samples.hpp"
#include "formats/instruction_sets.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace firth::formats {
namespace {

constexpr Extent edf_storage{-32768, 32767};
constexpr Extent bdf_storage{-8388608, 8388607};

TEST(EdfSamples, ArePackedInThreeBytes) {
  for_each_target_and_length([](std::size_t length) {
    std::mt19937 random(static_cast<unsigned>(length));
    std::vector<std::int32_t> values;
    std::vector<std::byte> expected;
    for (std::size_t i = 0; i < length; ++i) {
      values.push_back(std::uniform_int_distribution(-8388608, 8388607)(random));
      for (const int shift : {0, 8, 16}) {
        expected.push_back(static_cast<std::byte>(values.back() >> shift));
      }
    }
    std::vector<std::int32_t> unpacked(length);
    unpack_24(expected.data(), length, unpacked.data());
    EXPECT_EQ(unpacked, values);

    expected.resize(expected.size() + 4, std::byte{0x55});
    std::vector<std::byte> packed(expected.size(), std::byte{0x55});
    pack_24(values.data(), length, packed.data());
    EXPECT_EQ(packed, expected);
  });
}

EdfRange as_read_back(const EdfRangeText& text) {
  EXPECT_LE(text.physical_min.size(), 8U) << text.physical_min;
  EXPECT_LE(text.physical_max.size(), 8U) << text.physical_max;
  return {std::stod(text.physical_min), std::stod(text.physical_max),
          static_cast<double>(text.digital_min), static_cast<double>(text.digital_max)};
}

// What `other` would store for the physical value that `range` stores as `count`.
double count_in(const EdfRange& other, const EdfRange& range, double count) {
  return (range.gain() * (count - range.baseline()) / other.gain()) + other.baseline();
}

TEST(EdfRanges, CoverTheResultsAtAnyScale) {
  std::mt19937 random(1);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  int widened = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Extent storage = trial % 2 == 0 ? edf_storage : bdf_storage;
    const double span = std::pow(10, between(-13, 9)) * (trial % 3 == 0 ? -1 : 1);
    const double start = span * between(-2, 1);
    const EdfRange old{start, start + span, -2048, 2047};
    const double reach = storage.highest * std::pow(10, between(-2, 1));
    const double lowest = std::round(between(-reach, reach));
    const Extent stored{lowest, lowest + std::round(between(0, reach))};
    SCOPED_TRACE(fmt::format("{} + {}, {} to {}", start, span, stored.lowest, stored.highest));

    if (storage.contains(stored)) {
      const EdfRange anew =
          as_read_back(new_range(old.gain(), old.baseline(), stored, storage).value());
      EXPECT_TRUE(storage.contains(anew.digital()));
      EXPECT_TRUE(anew.digital().contains(
          {count_in(anew, old, stored.lowest), count_in(anew, old, stored.highest)}));
    }

    if (const auto text = widened_range(old, stored, storage)) {
      ++widened;
      const EdfRange wider = as_read_back(*text);
      EXPECT_TRUE(storage.contains(wider.digital()) && wider.digital().contains(stored));
      EXPECT_NEAR(count_in(wider, old, stored.lowest), stored.lowest, 0.05);
      EXPECT_NEAR(count_in(wider, old, stored.highest), stored.highest, 0.05);
    }
  }
  EXPECT_GT(widened, 100);
}

// "a" and "c" have 3 frames a record and "b" has 2. Frame n of each holds n mod 1000, on a scale
// from 0...1000 to 10...110, 10...210 and 10...310.
std::string three_channel_edf(std::size_t records) {
  std::string file = fmt::format("{:184}{:<52}{:<8}{:<8}{:<4}", "0", 1024, records, 0.5, 3);
  file += fmt::format("{:16}{:16}{:16}{:264}", "a", "b", "c", "");
  for (const int field : {10, 10, 10, 110, 210, 310, 0, 0, 0, 1000, 1000, 1000}) {
    file += fmt::format("{:<8}", field);
  }
  file += fmt::format("{:240}{:<8}{:<8}{:<104}", "", 3, 2, 3);
  for (std::size_t record = 0; record < records; ++record) {
    for (const std::size_t frames : {3, 2, 3}) {
      for (std::size_t frame = record * frames; frame < (record + 1) * frames; ++frame) {
        file += {static_cast<char>(frame % 1000 % 256), static_cast<char>(frame % 1000 / 256)};
      }
    }
  }
  return file;
}

TEST(Recording, ReadsAnyFramesOfAnyChannelsInPhysicalUnits) {
  const test::ScratchFolder folder;
  Recording recording(folder.write("in.edf", three_channel_edf(100'000)));
  EXPECT_EQ(recording.info().channels[1].rate, 4);

  constexpr std::size_t first = 1001;
  std::vector<double> values(2 * (300'000 - first));
  recording.read(std::array<std::size_t, 2>{2, 0}, first, interleaved(values, 2));
  for (std::size_t frame = 0; frame < values.size() / 2; ++frame) {
    const auto stored = static_cast<double>((first + frame) % 1000);
    ASSERT_NEAR(values[2 * frame], 10 + (0.3 * stored), 1e-9) << frame;
    ASSERT_NEAR(values[(2 * frame) + 1], 10 + (0.1 * stored), 1e-9) << frame;
  }

  std::vector<float> one(1);
  recording.read(std::array<std::size_t, 1>{1}, 5, planar(one, 1));
  EXPECT_FLOAT_EQ(one[0], 11);
}

TEST(Recording, RefusesWhatItCannotRead) {
  const test::ScratchFolder folder;
  Recording recording(folder.write("in.edf", three_channel_edf(2)));
  const auto refused = [&](std::vector<std::size_t> channels, std::uint64_t first, auto values,
                           std::string_view words) {
    return test::throws<InvalidArgument>(
        [&] { recording.read(channels, first, planar(values, 2)); }, {words});
  };
  EXPECT_TRUE(refused({0, 1}, 0, std::vector<float>(4), "different rates"));
  EXPECT_TRUE(refused({0, 3}, 0, std::vector<float>(4), "no channel 3"));
  EXPECT_TRUE(refused({0}, 0, std::vector<float>(4), "a view of 2"));
  EXPECT_TRUE(refused({0, 2}, 5, std::vector<float>(4), "past the recording's 6"));
  EXPECT_TRUE(refused({0, 2}, 0, std::vector<std::int16_t>(4), "float32"));
  EXPECT_TRUE(test::throws<FileError>([] { return Recording("-"); }, {"pipe"}));
}

}  // namespace
}  // namespace firth::formats
