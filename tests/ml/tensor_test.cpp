// Tensor operations against plain loops in float64, on each instruction set and on OpenCL.
#include "firth/tensor.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numbers>
#include <random>

#include "firth/error.hpp"
#include "firth/opencl/context.hpp"
#include "ml/opencl/opencl_backend.hpp"
#include "ml/tensor/backend.hpp"
#include "schedule/simd.hpp"
#include "support/errors.hpp"
#include "support/test_device.hpp"

namespace firth {
namespace {

using Kind = Activation::Kind;
using Index = std::vector<std::size_t>;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

// On OpenCL, every product has small tiles, or large ones, or small ones and a depth that is
// split. All but the smallest arrays are staged.
TensorDevice device_named(const std::string& name) {
  if (name.starts_with("opencl")) {
    const Context context(test::test_device());
    ml::opencl::Tuning tuning = ml::opencl::Tuning::of(context.device().info());
    if (name == "opencl_large") tuning.small = tuning.large;
    tuning.small.least_split_depth = 8;
    tuning.large = tuning.small;
    tuning.compute_units = name == "opencl_splits" ? 1000 : 0;
    tuning.least_staged_values = 500;
    return ml::Internals::device(
        ml::opencl::make_backend(schedule::open_executor(context.device(), {2}), tuning));
  }
  return ml::Internals::device(ml::make_backend(schedule::open_executor({}, {3, name})));
}

std::vector<std::string> device_names(std::vector<std::string> names) {
  for (const std::string& target : schedule::simd_targets()) names.push_back(target);
  return names;
}

Array random_array(const Shape& shape) {
  std::mt19937 random(static_cast<unsigned>(ml::product_of(shape) + shape.size()));
  Array array{shape, std::vector<float>(ml::product_of(shape))};
  for (float& value : array.values) value = (static_cast<float>(random() % 4001) / 1000) - 2;
  return array;
}

// With broadcasting.
double at(const Array& array, std::initializer_list<std::size_t> index) {
  std::size_t place = 0;
  const std::size_t* position = index.end() - array.shape.size();
  for (const std::size_t length : array.shape) place = (place * length) + (*position++ % length);
  return array.values[place];
}

testing::AssertionResult holds(const Tensor& tensor, const Shape& shape,
                               const std::function<double(const Index&)>& expected,
                               double tolerance = 2e-6) {
  const Array found = tensor.download();
  if (found.shape != shape)
    return testing::AssertionFailure() << "the shape is " << ml::shape_text(found.shape);
  Index index(shape.size());
  for (const float value : found.values) {
    const auto right = static_cast<float>(expected(index));
    const bool is_close =
        std::isfinite(right)
            ? std::abs(value - right) <= tolerance * std::max(1.0F, std::abs(right))
            : value == right || (std::isnan(value) && std::isnan(right));
    if (!is_close)
      return testing::AssertionFailure()
             << value << " is not " << right << " at " << ml::shape_text(index);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return testing::AssertionSuccess();
}

// A device is opened once, since its kernels take time to build.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  static void TearDownTestSuite() { devices().clear(); }

  static std::map<std::string, TensorDevice>& devices() {
    static std::map<std::string, TensorDevice> open;
    return open;
  }

  static const TensorDevice& device() {
    if (!devices().contains(GetParam())) devices().emplace(GetParam(), device_named(GetParam()));
    return devices().at(GetParam());
  }

  static Tensor put(const Array& array) { return {device(), array}; }

  static void check_product(const Shape& stack_a, const Shape& stack_b, std::size_t m,
                            std::size_t k, std::size_t n) {
    const Array a = random_array({stack_a[0], stack_a[1], m, k});
    const Array b = random_array({stack_b[0], stack_b[1], k, n});
    const Array bias = random_array({n});
    const Shape stack = ml::broadcast(stack_a, stack_b);
    const auto expected = [&](const Index& i) {
      double sum = at(bias, {i[3]});
      for (std::size_t j = 0; j < k; ++j)
        sum += at(a, {i[0], i[1], i[2], j}) * at(b, {i[0], i[1], j, i[3]});
      return sum < 0 ? sum / 4 : sum;
    };
    EXPECT_TRUE(holds(matmul(put(a), put(b), {put(bias), {Kind::leaky_relu, 0.25}}),
                      {stack[0], stack[1], m, n}, expected, 1e-6 + (2e-7 * static_cast<double>(k))))
        << m << " x " << k << " x " << n;
  }

  static void check_conv(const Shape& input, const Shape& filters, const Sliding& s) {
    const Array x = random_array(input);
    const Array w = random_array(filters);
    const Array bias = random_array({filters[0]});
    const std::size_t groups = input[1] / filters[1];
    Shape shape = {input[0], filters[0]};
    for (const std::size_t axis : {0, 1}) {
      const std::size_t padded = input[2 + axis] + s.pad_before[axis] + s.pad_after[axis];
      shape.push_back(
          ((padded - ((filters[2 + axis] - 1) * s.dilation[axis]) - 1) / s.stride[axis]) + 1);
    }
    const std::size_t depth = w.values.size() / filters[0];
    const auto expected = [&](const Index& i) {
      double sum = at(bias, {i[1]});
      for (std::size_t k = 0; k < depth; ++k) {
        const std::size_t channel =
            (i[1] / (filters[0] / groups) * filters[1]) + (k / filters[3] / filters[2]);
        const std::size_t row =
            (i[2] * s.stride[0]) + (k / filters[3] % filters[2] * s.dilation[0]) - s.pad_before[0];
        const std::size_t column =
            (i[3] * s.stride[1]) + (k % filters[3] * s.dilation[1]) - s.pad_before[1];
        if (row < input[2] && column < input[3])
          sum += w.values[(i[1] * depth) + k] * at(x, {i[0], channel, row, column});
      }
      return std::max(sum, 0.0);
    };
    EXPECT_TRUE(holds(conv(put(x), put(w), {s, groups, put(bias), {Kind::relu}}), shape, expected,
                      1e-6 + (2e-7 * static_cast<double>(depth))))
        << ml::shape_text(input) << " by " << ml::shape_text(filters);
  }
};

// The suites whose names start with Tiny are quick enough for Oclgrind.
class TinyTensors : public OnDevice {};
class TinyProducts : public OnDevice {};
class LargeTensors : public OnDevice {};

TEST_P(TinyTensors, ArithmeticBroadcasts) {
  for (const std::size_t n : {1, 7, 16, 37}) {
    const Array a = random_array({2, 3, n});
    for (const Array& b :
         {random_array({2, 3, n}), random_array({3, 1}), random_array({n}), random_array({})}) {
      const auto check = [&](const Tensor& result, double (*function)(double, double)) {
        return holds(result, a.shape, [&](const Index& i) {
          return function(at(a, {i[0], i[1], i[2]}), at(b, {i[0], i[1], i[2]}));
        });
      };
      EXPECT_TRUE(check(put(a) + put(b), [](double x, double y) { return x + y; }));
      EXPECT_TRUE(check(put(b) - put(a), [](double x, double y) { return y - x; }));
      EXPECT_TRUE(check(put(a) * put(b), [](double x, double y) { return x * y; }));
      EXPECT_TRUE(check(put(a) / put(b), [](double x, double y) { return x / y; }));
      EXPECT_TRUE(check(power(put(a), put(b)), [](double x, double y) { return std::pow(x, y); }));
      EXPECT_TRUE(
          check(minimum(put(a), put(b)), [](double x, double y) { return std::min(x, y); }));
      EXPECT_TRUE(
          check(maximum(put(a), put(b)), [](double x, double y) { return std::max(x, y); }));
    }
  }
}

double plainly(Kind kind, double x) {
  const double softplus = x > 50 ? x : std::log1p(std::exp(x));
  const double elu = x < 0 ? 0.25 * std::expm1(x) : x;
  const double cubic = std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x));
  const std::array results = {x,
                              std::max(x, 0.0),
                              std::clamp(x, 0.25, 0.5),
                              x < 0 ? x / 4 : x,
                              elu,
                              elu / 2,
                              std::clamp((x / 4) + 0.5, 0.0, 1.0),
                              x * std::clamp((x + 3) / 6, 0.0, 1.0),
                              1 / (1 + std::exp(-x)),
                              x / (1 + std::exp(-x)),
                              std::tanh(x),
                              x * std::erfc(-x / std::numbers::sqrt2) / 2,
                              x * (1 + std::tanh(cubic)) / 2,
                              softplus,
                              x * std::tanh(softplus),
                              std::abs(x),
                              std::sqrt(x),
                              std::exp(x),
                              std::log(x),
                              std::erf(x)};
  return results.at(static_cast<std::size_t>(kind));
}

TEST_P(TinyTensors, ActivationsHoldFromEndToEnd) {
  Array x{{},
          {0, 1e-20F, -1e-6F, 88, -88, 95, -95, 200, -200, 1e30F, -1e30F, inf, -inf, not_a_number}};
  for (int i = -40; i <= 40; ++i) x.values.push_back(static_cast<float>(i * std::abs(i)) / 170);
  x.shape = {x.values.size()};
  for (int number = 0; number <= static_cast<int>(Kind::erf); ++number) {
    const auto kind = static_cast<Kind>(number);
    EXPECT_TRUE(holds(activate(put(x), {kind, 0.25, 0.5}), x.shape,
                      [&](const Index& i) { return plainly(kind, x.values[i[0]]); }))
        << "kind " << number;
  }
}

TEST_P(TinyTensors, ValuesMoveExactly) {
  const Array x = random_array({2, 70, 3, 9});
  const Tensor t = put(x);
  EXPECT_TRUE(holds(
      permute(t, {3, 0, 2, 1}), {9, 2, 3, 70},
      [&](const Index& i) { return at(x, {i[1], i[3], i[2], i[0]}); }, 0));
  EXPECT_TRUE(holds(
      permute(t, {1, 0, -2, -1}), {70, 2, 3, 9},
      [&](const Index& i) { return at(x, {i[1], i[0], i[2], i[3]}); }, 0));
  EXPECT_TRUE(holds(
      transpose(t), {2, 70, 9, 3}, [&](const Index& i) { return at(x, {i[0], i[1], i[3], i[2]}); },
      0));
  const std::array parts = {slice(t, -1, 8, 1), slice(t, 3, 0, 0), slice(t, 3, 0, 8)};
  EXPECT_TRUE(holds(
      concatenate(parts, 3), x.shape,
      [&](const Index& i) { return at(x, {i[0], i[1], i[2], i[3] + 8}); }, 0));
}

TEST_P(TinyTensors, ReductionsTakeAnyAxesAndKeepNaNs) {
  Array x = random_array({3, 300, 5});
  x.values[1501] = not_a_number;
  x.values[3002] = inf;
  for (const Reduction reduction :
       {Reduction::sum, Reduction::mean, Reduction::min, Reduction::max}) {
    const auto over = [&](std::size_t first, std::size_t count, std::size_t run,
                          std::size_t stride) {
      double result = x.values[first];
      for (std::size_t i = 1; i < count; ++i) {
        const double value = x.values[first + (i / run * stride) + (i % run)];
        if (reduction <= Reduction::mean || std::isnan(value)) {
          result += value;
        } else {
          result = reduction == Reduction::min ? std::min(result, value) : std::max(result, value);
        }
      }
      return reduction == Reduction::mean ? result / static_cast<double>(count) : result;
    };
    EXPECT_TRUE(holds(
        reduce(put(x), reduction, {1}), {3, 5},
        [&](const Index& i) { return over((i[0] * 1500) + i[1], 300, 1, 5); }, 1e-5));
    EXPECT_TRUE(holds(
        reduce(put(x), reduction, {-1, 1}), {3},
        [&](const Index& i) { return over(i[0] * 1500, 1500, 1, 1); }, 1e-5));
    EXPECT_TRUE(holds(reduce(put(x), reduction, {0, 2}), {300},
                      [&](const Index& i) { return over(i[0] * 5, 15, 5, 1500); }));
  }
}

TEST_P(TinyTensors, NormalisationsSurviveALargeOffset) {
  Array x = random_array({2, 3, 70});
  for (float& value : x.values) value += 1000;
  const auto row_sum = [&](const Index& i, const auto& function) {
    double sum = 0;
    for (std::size_t j = 0; j < 70; ++j)
      sum += function(at(x, {i[0], i[1], j}) - at(x, {i[0], i[1], i[2]}));
    return sum;
  };
  const auto exponential = [](double value) { return std::exp(value); };
  EXPECT_TRUE(
      holds(softmax(put(x)), x.shape, [&](const Index& i) { return 1 / row_sum(i, exponential); }));
  EXPECT_TRUE(holds(transpose(log_softmax(transpose(put(x)), 1)), x.shape,
                    [&](const Index& i) { return -std::log(row_sum(i, exponential)); }));

  const Array scale = random_array({70});
  const auto standardized = [&](const Index& i) {
    const double mean = row_sum(i, [](double value) { return value / 70; });
    const double variance =
        row_sum(i, [&](double value) { return std::pow(value - mean, 2) / 70; });
    return -mean / std::sqrt(variance + 1e-5) * scale.values[i[2]];
  };
  // The mean is a float32 near 1000, where the step is 6e-5.
  EXPECT_TRUE(holds(layer_norm(put(x), -1, {.scale = put(scale)}), x.shape, standardized, 3e-4));

  const Array mean{{3}, {1, 2, 3}};
  EXPECT_TRUE(holds(batch_norm(put(x), put(mean), put(mean), {.bias = put(mean), .epsilon = 1}),
                    x.shape, [&](const Index& i) {
                      const double m = mean.values[i[1]];
                      return ((at(x, {i[0], i[1], i[2]}) - m) / std::sqrt(m + 1)) + m;
                    }));
}

TEST_P(TinyTensors, PoolingFollowsPyTorch) {
  const Tensor x = put({{1, 1, 7}, {1, 5, 2, not_a_number, 3, 8, 4}});
  const auto gives = [](const Tensor& result, std::vector<double> values) {
    return holds(result, {1, 1, values.size()}, [&](const Index& i) { return values[i[2]]; });
  };
  EXPECT_TRUE(gives(max_pool(x, {2}), {5, not_a_number, 8}));
  EXPECT_TRUE(gives(max_pool(x, {2}, {.sliding = {.dilation = {2}}}), {2, 3, 4}));
  EXPECT_TRUE(gives(average_pool(x, {2}, {.round_up = true}), {3, not_a_number, 5.5, 4}));
  const Sliding padded{.pad_before = {1}, .pad_after = {1}};
  EXPECT_TRUE(gives(average_pool(x, {3}, {padded}), {3, not_a_number, 6}));
  EXPECT_TRUE(gives(average_pool(x, {3}, {.sliding = padded, .count_padding = true}),
                    {2, not_a_number, 4}));
}

TEST_P(TinyTensors, ThinConvolutions) {
  check_conv({2, 3, 5, 19}, {3, 1, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}});
  check_conv({3, 2, 8, 9}, {4, 1, 2, 3}, {{2, 3}, {3, 1}, {0, 2}, {1, 0}});
  check_conv({1, 2, 1, 96}, {11, 2, 1, 65}, {{1, 1}, {1, 1}, {0, 0}, {0, 0}});
}

TEST_P(TinyTensors, ConvolutionsAlongWideRows) {
  check_conv({2, 4, 3, 260}, {4, 2, 2, 9}, {{2, 1}, {2, 1}, {1, 4}, {1, 4}});
  check_conv({1, 1, 1, 520}, {9, 1, 1, 70}, {{1, 1}, {1, 1}, {0, 60}, {0, 6}});
}

TEST_P(TinyTensors, EmptyAxesGiveEmptyResultsOrIdentities) {
  const Tensor empty = put({{3, 0}, {}});
  EXPECT_EQ((empty + empty).download().shape, (Shape{3, 0}));
  EXPECT_EQ(reduce(empty, Reduction::max, {1}).download().values, std::vector<float>(3, -inf));
  EXPECT_EQ(matmul(empty, transpose(empty)).download().values, std::vector<float>(9, 0));
}

TEST_P(TinyProducts, MatricesOfAwkwardShapes) {
  check_product({1, 1}, {1, 1}, 1, 1, 1);
  check_product({1, 1}, {1, 1}, 17, 21, 131);
  check_product({1, 1}, {1, 1}, 132, 36, 8);
  check_product({2, 1}, {1, 2}, 3, 18, 5);
}

TEST_P(TinyProducts, WideConvolutions) {
  check_conv({2, 4, 6, 7}, {36, 2, 3, 3}, {{1, 1}, {1, 2}, {1, 2}, {1, 2}});
  check_conv({1, 4, 4, 4}, {20, 4, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}});
  check_conv({3, 2, 5, 5}, {17, 2, 3, 2}, {{2, 2}, {1, 1}, {1, 0}, {0, 1}});
}

TEST_P(TinyProducts, ANaNSpoilsOnlyItsRowAndColumn) {
  Array a{{5, 9}, std::vector<float>(45, 1)};
  a.values[9] = not_a_number;
  const Array b = transpose(Tensor(TensorDevice(Placement{"cpu"}), a)).download();
  EXPECT_TRUE(holds(matmul(put(a), put(b)), {5, 5},
                    [](const Index& i) { return i[0] == 1 || i[1] == 1 ? not_a_number : 9; }));
}

TEST_P(LargeTensors, ProductsCrossEveryBlock) {
  check_product({1, 1}, {1, 1}, 270, 40, 200);
  check_product({1, 3}, {1, 1}, 3, 530, 210);
  check_product({1, 2}, {1, 2}, 2, 300, 70);
  check_conv({2, 32, 9, 11}, {26, 32, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}});
  check_conv({3, 1, 4, 128}, {8, 1, 1, 32}, {{1, 1}, {1, 1}, {0, 15}, {0, 16}});
}

// A running sum in float32 would be out by a hundredth.
TEST_P(LargeTensors, LongSumsKeepTheirAccuracy) {
  constexpr std::size_t length = 1'000'003;
  const Tensor tenths = put({{2 * length}, std::vector<float>(2 * length, 0.1F)});
  const auto total = [](const Index&) { return 0.1F * double{length}; };
  EXPECT_TRUE(holds(reduce(tenths.reshape({2, length}), Reduction::sum, {1}), {2}, total, 1e-6));
  EXPECT_TRUE(holds(reduce(tenths.reshape({length, 2}), Reduction::sum, {0}), {2}, total, 1e-6));
  EXPECT_TRUE(
      holds(reduce(softmax(tenths), Reduction::sum, {0}), {}, [](const Index&) { return 1; }));
}

const auto as_name = [](const auto& test) { return test.param; };
INSTANTIATE_TEST_SUITE_P(, TinyTensors, testing::ValuesIn(device_names({"opencl"})), as_name);
INSTANTIATE_TEST_SUITE_P(
    , TinyProducts, testing::ValuesIn(device_names({"opencl", "opencl_large", "opencl_splits"})),
    as_name);
INSTANTIATE_TEST_SUITE_P(, LargeTensors, testing::ValuesIn(device_names({"opencl"})), as_name);

TEST(Tensors, ThreadsDoNotChangeResults) {
  const auto on_threads = [](std::size_t threads) {
    const Tensor x(TensorDevice(Placement{"cpu", threads}), random_array({150, 700}));
    return softmax(matmul(x, transpose(x))).download().values;
  };
  EXPECT_EQ(on_threads(1), on_threads(4));
}

TEST(Tensors, OpenClMemoryIsSharedAndPooled) {
  const Context context(test::test_device());
  const TensorDevice device(context.queue());
  const Buffer<float> buffer = context.upload(std::vector<float>{1, 2, 3});
  EXPECT_EQ(Tensor(device, {2}, buffer).download().values, (std::vector<float>{1, 2}));
  EXPECT_EQ(Tensor(device, {2}, buffer).buffer().native(), buffer.native());

  const Buffer<float> let_go = Tensor(device, random_array({100})).buffer();
  const Tensor next(device, random_array({90}));
  EXPECT_EQ(next.buffer().native(), let_go.native());
  EXPECT_NE(Tensor(device, random_array({90})).buffer().native(), let_go.native());

  EXPECT_TRUE(test::throws<InvalidArgument>([&] { Tensor(device, {4}, buffer); }, {"too small"}));
  EXPECT_TRUE(test::throws<InvalidArgument>(
      [&] { Tensor(TensorDevice(Placement{"cpu"}), {2}, buffer); }, {"cannot reach"}));
}

TEST(Tensors, ResultsOutliveTheValuesInACallersBuffer) {
  const Context context(test::test_device());
  const Buffer<float> buffer = context.upload(std::vector<float>{1, 2, 3});
  const Tensor x(TensorDevice(context.queue()), {1, 3}, buffer);
  const std::array results = {transpose(x), slice(x, 1, 0, 3), reduce(x, Reduction::sum, {})};
  buffer.upload(std::vector<float>{7, 8, 9});
  for (const Tensor& result : results)
    EXPECT_EQ(result.download().values, (std::vector<float>{1, 2, 3}));
}

TEST(Tensors, ActivationsHaveTheUsualParameters) {
  const Tensor x(TensorDevice(Placement{"cpu"}), Array{{1}, {-1}});
  const auto of = [&](Kind kind) { return activate(x, {kind}).download().values[0]; };
  EXPECT_FLOAT_EQ(of(Kind::clip), -1);
  EXPECT_FLOAT_EQ(of(Kind::leaky_relu), -0.01F);
  EXPECT_FLOAT_EQ(of(Kind::elu), -0.63212056F);
  EXPECT_FLOAT_EQ(of(Kind::selu), -1.1113307F);
  EXPECT_FLOAT_EQ(of(Kind::hard_sigmoid), 0.3F);
}

TEST(Tensors, MistakesAreNamed) {
  const TensorDevice cpu(Placement{"cpu"});
  const Tensor x(cpu, random_array({2, 3, 4}));
  const auto refused = [](const std::function<Tensor()>& call, std::string_view words) {
    return test::throws<InvalidArgument>(call, {words});
  };
  EXPECT_TRUE(
      refused([&] { return x + transpose(x); }, "(2, 3, 4) and (2, 4, 3) do not broadcast"));
  EXPECT_TRUE(refused([&] { return x + scalar(TensorDevice(Placement{"cpu"}), 1); },
                      "different TensorDevices"));
  EXPECT_TRUE(refused([&] { return x + Tensor(); }, "empty"));
  EXPECT_TRUE(refused([&] { return Tensor(cpu, Array{{2, 2}, {1, 2, 3}}); }, "3 values"));
  EXPECT_TRUE(refused([&] { return x.reshape({1U << 31U, 0}); }, "limit"));
  EXPECT_TRUE(refused([&] { return matmul(x, x); }, "cannot be multiplied"));
  EXPECT_TRUE(refused([&] { return reduce(x, Reduction::sum, {3}); }, "no axis 3"));
  EXPECT_TRUE(refused([&] { return permute(x, {0, 1, -2}); }, "twice"));
  EXPECT_TRUE(refused([&] { return slice(x, 1, 2, 2); }, "within"));
  EXPECT_TRUE(refused([&] { return conv(x, x, {.groups = 2}); }, "2 groups"));
  EXPECT_TRUE(refused([&] { return conv(x, x, {.sliding = {.stride = {0}}}); }, "stride"));
  EXPECT_TRUE(refused([&] { return max_pool(x, {5}); }, "spans 5"));
}

}  // namespace
}  // namespace firth
