#include "formats/scale.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/instruction_sets.hpp"
#include "formats/scaled_frames.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace firth::formats {
namespace {

template <class Float, class Stored>
void check_rounding(std::size_t length, Extent range) {
  constexpr Stored guard = 12345;
  std::mt19937 random(static_cast<unsigned>(length));
  std::uniform_int_distribution<int> counts(-30000, 30000);
  std::vector<Float> values;
  std::vector<Stored> expected;
  RowMeasures exact;
  for (std::size_t i = 0; i < length; ++i) {
    const double far = i % 7 == 3 ? 512 : 1;
    values.push_back(static_cast<Float>(far * (counts(random) + (i % 2 == 0 ? 0.125 : 0.375))));
    const double count = (2 * values.back()) + 8;
    expected.push_back(
        static_cast<Stored>(std::clamp(std::round(count), range.lowest, range.highest)));
    exact.extent.include({values.back(), values.back()});
    const double difference = static_cast<double>(values.back()) - values.front();
    exact.sum += difference;
    exact.squares += difference * difference;
    exact.squared_errors += std::pow(count - std::round(count), 2);
  }
  expected.push_back(guard);

  for (const Measuring measuring : {Measuring::extent, Measuring::extent_and_sums}) {
    std::vector<Stored> stored(length + 1, guard);
    const RowMeasures row =
        round_row(planar(values, 1), planar(stored, 1), {0.5, 8}, range, measuring);
    EXPECT_EQ(stored, expected);
    EXPECT_TRUE(row.finite && row.extent.contains(exact.extent) &&
                exact.extent.contains(row.extent));
    if (measuring == Measuring::extent) continue;
    EXPECT_NEAR(row.sum, exact.sum, 1e-5 * std::sqrt(exact.squares));
    EXPECT_NEAR(row.squares, exact.squares, 1e-5 * exact.squares);
    EXPECT_EQ(row.squared_errors, exact.squared_errors);

    values[length / 2] = std::numeric_limits<Float>::quiet_NaN();
    EXPECT_FALSE(round_row(planar(values, 1), planar(stored, 1), {}, range, measuring).finite);
  }
}

TEST(Rounding, RoundsSaturatesAndMeasures) {
  for_each_target_and_length([](std::size_t length) {
    check_rounding<float, std::int16_t>(length, signed_range(16));
    check_rounding<double, std::int16_t>(length, signed_range(16));
    check_rounding<float, std::int32_t>(length, signed_range(24));
    check_rounding<double, std::int32_t>(length, signed_range(24));
  });
}

constexpr std::size_t scaled_frames = 10'000;

std::vector<float> sine_results(double amplitude, double mean = 0) {
  std::vector<float> values;
  for (std::size_t i = 0; i < scaled_frames; ++i) {
    values.push_back(static_cast<float>(mean + (amplitude * std::sin(static_cast<double>(i)))));
  }
  return values;
}

RecordingInfo unnamed_recording(std::size_t channels) {
  return {.format = "Test", .channels = numbered_channels(channels, 1), .records = scaled_frames};
}

// Only the first channel is filtered.
OutputRequest request_of(const RecordingInfo& info) {
  OutputRequest request;
  for (std::size_t i = 0; i < info.channels.size(); ++i) {
    request.channels.push_back({.description = info.channels[i], .source = i, .filtered = i == 0});
  }
  return request;
}

// One channel through as many passes as it needs.
struct Scaled {
  Scaled(const std::vector<float>& results, const Storage& storage,
         StepPolicy policy = StepPolicy::fit_results) {
    const RecordingInfo info = unnamed_recording(1);
    OutputScales scales(info, request_of(info), {storage}, policy);
    scales.round(0, planar(results, 1), planar(stored, 1));
    if (const std::optional<double> step = scales.needed_step(0)) {
      scales.set_scale(0, scales.scale_with_step(0, *step));
      scales.round(0, planar(results, 1), planar(stored, 1));
      passes = 2;
    }
    scales.add_warnings(warnings);
    scale = scales.scale(0);
    for (std::size_t i = 0; i < results.size(); ++i) {
      error = std::max(error, std::abs(((stored[i] - scale.baseline) * scale.step) - results[i]));
    }
  }

  std::vector<std::int16_t> stored = std::vector<std::int16_t>(scaled_frames);
  Scale scale;
  int passes = 1;
  double error = 0;
  std::vector<std::string> warnings;
};

const Storage gain_only{signed_range(16)};
const Storage gain_and_offset{.range = signed_range(16), .has_offset = true};

TEST(OutputScales, KeepAScaleThatServes) {
  // Rounding adds 0.29, which is 5% of the deviation of a sine of amplitude 8.2.
  for (const double amplitude : {9.0, 1000.0, 32767.0}) {
    EXPECT_EQ(Scaled(sine_results(amplitude), gain_only).passes, 1) << amplitude;
  }
  std::vector<float> whole = sine_results(2);
  for (float& value : whole) value = std::round(value);
  EXPECT_EQ(Scaled(whole, gain_only).passes, 1);
  EXPECT_EQ(Scaled(sine_results(0.001), gain_only).passes, 1);
  EXPECT_EQ(Scaled(sine_results(0, 1000.3), gain_only).passes, 1);
}

TEST(OutputScales, RefineAStepThatRoundsResultsAway) {
  for (const double amplitude : {7.9, 0.3, 0.01}) {
    const Scaled result(sine_results(amplitude), gain_only);
    EXPECT_LT(result.error, amplitude / 1000) << amplitude;
    EXPECT_TRUE(result.warnings.empty());
  }
  EXPECT_LT(Scaled(sine_results(1, 30'000), gain_and_offset).error, 0.01);
  EXPECT_EQ(Scaled(sine_results(1), gain_only, StepPolicy::keep_unless_clipped).passes, 1);

  const Scaled without_room(sine_results(1, 32'500), gain_only);
  EXPECT_EQ(without_room.passes, 1);
  EXPECT_EQ(without_room.warnings.size(), 1U);
}

TEST(OutputScales, ClipNothing) {
  const Scaled moved(sine_results(30'000, 50'000), gain_and_offset);
  EXPECT_EQ(moved.scale.step, 1);
  EXPECT_LT(moved.error, 0.51);
  EXPECT_TRUE(moved.warnings.empty());

  for (const StepPolicy policy : {StepPolicy::fit_results, StepPolicy::keep_unless_clipped}) {
    const Scaled coarser(sine_results(30'000, -50'000), gain_only, policy);
    EXPECT_NEAR(coarser.scale.step, 80'000.0 / 32'767, 0.01);
    EXPECT_LT(coarser.error, 0.51 * coarser.scale.step);
    EXPECT_EQ(coarser.warnings.size(), 1U);
  }
}

TEST(OutputScales, StoreTheMissingValueOnlyForWhatIsMissing) {
  std::vector<float> results = sine_results(5000);
  for (const std::size_t frame : {0, 1, 4095, 4096, 9999}) results[frame] = std::nanf("");
  const Scaled result(results, {.range = {-2047, 2047}, .missing = -2048, .has_offset = true});
  for (std::size_t i = 0; i < results.size(); ++i) {
    ASSERT_EQ(result.stored[i] == -2048, std::isnan(results[i])) << i;
  }
  EXPECT_LT(result.error, 0.51 * result.scale.step);
  EXPECT_TRUE(test::throws<FileError>([&] { return Scaled(results, gain_only); }, {"'ch0'"}));
}

TEST(OutputScales, GiveHeadersThreeDigits) {
  EXPECT_EQ(round_up_to_three_digits(0.195), 0.195);
  EXPECT_EQ(round_up_to_three_digits(0.19501), 0.196);
  EXPECT_EQ(round_up_to_three_digits(-999.1), -1000);
}

// Has one gain for all its channels.
class SharedGainWriter final : public ScaledFrameWriter {
 public:
  using ScaledFrameWriter::ScaledFrameWriter;

  double step = 1;

 private:
  void state_steps(std::span<double> steps) override {
    step = std::ceil(std::ranges::max(steps));
    std::ranges::fill(steps, step);
  }
  void write_header(std::vector<std::string>& /*warnings*/) override {}
};

TEST(ScaledFrameWriter, MeasuresOnlyAfterAPassThatClipped) {
  for (const auto& [result, passes, step] : {std::tuple{30'000, 1, 1}, {90'000, 3, 3}}) {
    const test::ScratchFolder folder;
    const RecordingInfo info = unnamed_recording(2);
    OutputFiles files(Overwrite::replace);
    os::File& file = files.add(folder.write("out.bin", std::string()));
    SharedGainWriter writer(file, {.channels = 2, .frames = scaled_frames}, info, request_of(info),
                            StepPolicy::keep_unless_clipped);
    int done = 0;
    std::vector<std::string> warnings;
    do {
      ++done;
      const Block block(writer.shape(), scaled_frames);
      std::vector<std::uint64_t> clipped(2);
      for (const auto& [column, value] : {std::pair{0, result}, {1, 600}}) {
        const View row = block.column(column);
        clipped[column] = is_integer(row.type) && value > 32767 ? scaled_frames : 0;
        for (std::size_t i = 0; i < scaled_frames; ++i) {
          if (is_integer(row.type)) {
            *static_cast<std::int16_t*>(row.at(0, i)) =
                static_cast<std::int16_t>(std::min(value, 32767));
          } else {
            *static_cast<float*>(row.at(0, i)) = static_cast<float>(value);
          }
        }
      }
      writer.write(block, scaled_frames);
      writer.take_clipped_counts(clipped);
    } while (writer.finish(warnings) == Outcome::needs_second_pass);

    EXPECT_EQ(done, passes);
    EXPECT_EQ(writer.step, step);
    std::vector<std::int16_t> stored(2 * scaled_frames);
    file.read_at(0, std::as_writable_bytes(std::span(stored)));
    for (std::size_t i = 0; i < stored.size(); ++i) {
      ASSERT_EQ(stored[i] * step, i % 2 == 0 ? result : 600) << i;
    }
  }
}

}  // namespace
}  // namespace firth::formats
