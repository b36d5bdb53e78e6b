// The kernels that mix channels, on every back end. tests/cli compares the steps with their peers.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "dsp/support/chains.hpp"
#include "firth/error.hpp"
#include "support/errors.hpp"

namespace firth::test {
namespace {

class Mixing : public BackendTest {};
class TinyMixing : public BackendTest {};

// A weight of 0 takes nothing, not even a NaN.
Signal product_of(const ChannelMatrix& matrix, const Signal& input) {
  Signal output(matrix.outputs, std::vector<double>(input.front().size()));
  for (std::size_t place = 0; place < matrix.weights.size(); ++place) {
    if (matrix.weights[place] == 0) continue;
    std::vector<double>& row = output[place / matrix.inputs];
    for (std::size_t frame = 0; frame < row.size(); ++frame) {
      row[frame] += matrix.weights[place] * input[place % matrix.inputs][frame];
    }
  }
  return output;
}

// Random weights within `reach` of the diagonal.
ChannelMatrix banded_matrix(std::size_t outputs, std::size_t inputs, std::size_t reach) {
  ChannelMatrix matrix{outputs, inputs, noise(1, outputs * inputs, 1, 0, 2).front()};
  for (std::size_t place = 0; place < matrix.weights.size(); ++place) {
    const std::size_t row = place / inputs;
    const std::size_t column = place % inputs;
    if (std::max(row, column) - std::min(row, column) > reach) matrix.weights[place] = 0;
  }
  return matrix;
}

// The identity less a matrix of rank 1, as a cleaning by ICA is.
ChannelMatrix cleaning_matrix(std::size_t channels) {
  const Signal factors = noise(2, channels, 0.5, 0, 3);
  ChannelMatrix matrix{channels, channels};
  for (std::size_t row = 0; row < channels; ++row) {
    for (std::size_t column = 0; column < channels; ++column) {
      matrix.weights.push_back((row == column ? 1 : 0) - (factors[0][row] * factors[1][column]));
    }
  }
  return matrix;
}

void expect_product(const Backend& backend, const ChannelMatrix& matrix, std::size_t frames,
                    SampleType type, Arrangement out = Arrangement::planar) {
  ChainJob job{{{.matrix = matrix}}, noise(matrix.inputs, frames), {}, type, type, {1, 7, 0, 1000}};
  job.in_arrangement = Arrangement::interleaved;
  job.out_arrangement = out;
  job.input.back()[frames / 2] = NAN;
  EXPECT_TRUE(
      is_near(run(backend, job), product_of(matrix, job.input), is_wide(type) ? 1e-12 : 2e-5))
      << matrix.outputs << " x " << matrix.inputs;
}

ChainJob destriping_job(std::size_t sites, std::size_t frames, double rate) {
  ChainJob job{{{.destripe = true}}, noise(sites, frames, 100), {.rate = rate}};
  const std::vector<double> stripe = noise(1, frames, 300, 0, 2).front();
  for (std::vector<double>& row : job.input) {
    std::ranges::transform(row, stripe, row.begin(), std::plus{});
    const auto depth = static_cast<double>(20 * job.options.descriptions.size());
    job.options.descriptions.push_back(
        {.type = ChannelType::ephys, .position = Position{0, depth}});
  }
  job.options.descriptions[3].bad = true;
  job.input[5][frames / 3] = NAN;
  return job;
}

TEST_P(Mixing, DenseSparseAndLowRankMatricesEqualTheDirectSums) {
  for (const SampleType type : {SampleType::float32, SampleType::float64}) {
    for (const ChannelMatrix& matrix :
         {banded_matrix(1, 1, 0), banded_matrix(9, 9, 0), banded_matrix(37, 37, 37),
          banded_matrix(385, 385, 4), banded_matrix(3, 70, 70), banded_matrix(21, 8, 2),
          cleaning_matrix(50)}) {
      expect_product(backend(), matrix, 1301, type);
    }
  }
}

// A device writes these where they lie if its tiles of 8 rows are whole and in order.
TEST_P(Mixing, MatricesGiveInterleavedResults) {
  ChannelMatrix reversed = banded_matrix(16, 16, 1);
  for (auto row = reversed.weights.begin(); row != reversed.weights.end(); row += 16) {
    std::reverse(row, row + 16);
  }
  for (const SampleType type : {SampleType::float32, SampleType::float64}) {
    for (const ChannelMatrix& matrix : {banded_matrix(40, 40, 3), banded_matrix(16, 21, 21),
                                        banded_matrix(41, 41, 3), cleaning_matrix(48), reversed}) {
      expect_product(backend(), matrix, 1301, type, Arrangement::interleaved);
    }
  }
}

// From one of these first channels, the results start on a sector.
TEST_P(Mixing, MatricesWriteSomeChannelsOfWiderFramesAndNoMore) {
  constexpr std::size_t frames = 301;
  const ChannelMatrix matrix = banded_matrix(16, 16, 3);
  const ChainJob job{{{.matrix = matrix}}, noise(16, frames)};
  const Signal product = product_of(matrix, job.input);
  Chain chain = make_chain(backend(), job);
  for (std::size_t first = 0; first < 8; ++first) {
    Block in(job.in_type, Arrangement::planar, job.input, 0, frames);
    Block out(job.out_type, Arrangement::interleaved, 24, 2 * frames);
    hand_over(backend(), in, out, [&](const auto& from, const auto& to) {
      EXPECT_EQ(chain.process(from, to.slice_channels(first, 16)), frames);
    });
    Signal expected(24, std::vector<double>(2 * frames, NAN));
    for (std::size_t i = 0; i < 16; ++i) std::ranges::copy(product[i], expected[first + i].begin());
    Signal found;
    append(found, out.view());
    EXPECT_TRUE(is_near(found, expected, 2e-5)) << "from channel " << first;
  }
}

TEST_P(Mixing, JoinedMatricesAndAMedianActInTheirOrder) {
  const ChannelMatrix first = cleaning_matrix(20);
  const ChannelMatrix second = banded_matrix(3, 20, 20);
  const ChainJob job{
      {{.matrix = first, .gain = 3}, {.matrix = second}, {.reference = Statistic::median}},
      noise(20, 500)};
  Signal expected = product_of(second, product_of(first, job.input));
  for (std::size_t frame = 0; frame < 500; ++frame) {
    std::array values{expected[0][frame], expected[1][frame], expected[2][frame]};
    std::ranges::sort(values);
    for (std::vector<double>& row : expected) row[frame] = 3 * (row[frame] - values[1]);
  }
  EXPECT_TRUE(is_near(run(backend(), job), expected, 1e-4));
}

TEST_P(Mixing, DestripingIsTheSameInBlocksAfterARestoreAndInAnyWindow) {
  for (const double rate : {250.0, 30'000.0}) {
    ChainJob job = destriping_job(41, 7001, rate);
    Signal expected = run(native_backend(), job);
    Chain chain = make_chain(backend(), job);
    job.blocks = {1, 7, 0, 1000};
    for (const std::size_t saved_at : {5U, 3333U}) {
      job.saved_at = saved_at;
      EXPECT_TRUE(is_near(run(backend(), job), expected, 1e-3)) << rate;
    }
    job.saved_at.reset();
    for (std::vector<double>& row : expected) row = {&row[4001], &row[6500]};
    EXPECT_TRUE(is_near(run_window(backend(), job, chain, {4001, 6500}), expected, 1e-3)) << rate;
  }
}

TEST_P(TinyMixing, Matrices) {
  expect_product(backend(), banded_matrix(11, 9, 2), 21, SampleType::float32);
  expect_product(backend(), cleaning_matrix(9), 21, SampleType::float32);
  expect_product(backend(), banded_matrix(8, 9, 2), 21, SampleType::float32,
                 Arrangement::interleaved);
}

TEST_P(TinyMixing, Destriping) {
  const ChainJob job = destriping_job(9, 75, 700);
  EXPECT_TRUE(is_near(run(backend(), job), run(native_backend(), job), 1e-3));
}

TEST(WhiteningChain, AChainEstimatesFromTheWholeSignal) {
  // These two are uncorrelated, and have deviations of 2 and 5.
  const std::vector<float> frames{2, 5, -2, 5, 2, -5, -2, -5};
  const std::vector<Step> steps{{.whiten = Whitening::global}};
  EXPECT_TRUE(throws<InvalidArgument>([&] { return Chain(steps, {.channels = 2}); }, {"--matrix"}));

  const auto read = [&](FrameRange range) -> ConstView {
    return interleaved(frames, 2).slice_frames(range.first, range.end - range.first);
  };
  Chain chain(steps, {.channels = 2, .whole_signal = WholeSignal{{4}, read}});
  std::vector<float> white(frames.size());
  chain.process(interleaved(frames, 2), interleaved(white, 2));
  for (std::size_t i = 0; i < frames.size(); ++i)
    EXPECT_NEAR(white[i], frames[i] > 0 ? 1 : -1, 1e-5);
  EXPECT_EQ(chain.output().descriptions.front().unit, "SD");
}

FIRTH_RUN_ON(Mixing, backends_and_sharing());
FIRTH_RUN_ON(TinyMixing, backends());

}  // namespace
}  // namespace firth::test
