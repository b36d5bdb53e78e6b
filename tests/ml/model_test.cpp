// What is done with a model between its file and the kernels: fusion, dividing batches, placement.
#include "firth/model.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>
#include <thread>

#include "firth/error.hpp"
#include "ml/model/batch_runner.hpp"
#include "ml/onnx_writer.hpp"
#include "support/errors.hpp"
#include "support/faulty_driver.hpp"
#include "support/scratch_folder.hpp"
#include "support/taking_turns.hpp"
#include "support/test_device.hpp"

namespace firth {
namespace {

using test::OnnxWriter;

class Models : public testing::Test {
 protected:
  // Its input "x" is n × 2 × 3, and its output is "y".
  static OnnxWriter begun() { return OnnxWriter().input("x", {-1, 2, 3}).output("y"); }

  std::filesystem::path saved(const OnnxWriter& model) {
    return folder_.write("model.onnx", model.bytes());
  }

  // y = relu(2·(batch_norm(conv(x)) + 1) + x), where the convolution swaps the channels and adds 1
  // and 2.
  std::filesystem::path residual_block() {
    return saved(begun()
                     .floats("w", {2, 2, 1}, {0, 1, 1, 0})
                     .floats("b", {2}, {1, 2})
                     .floats("variance", {2}, {4, 16})
                     .floats("one", {}, {1})
                     .floats("two", {}, {2})
                     .node("Conv", {"x", "w", "b"}, "c")
                     .node("BatchNormalization", {"c", "b", "b", "b", "variance"}, "n")
                     .node("Add", {"one", "n"}, "a")
                     .node("Mul", {"a", "two"}, "m")
                     .node("Add", {"m", "x"}, "r")
                     .node("Relu", {"r"}, "y"));
  }

  static Array batch_of(std::size_t samples) {
    Array x{{samples, 2, 3}, std::vector<float>(6 * samples)};
    for (std::size_t i = 0; i < x.values.size(); ++i) x.values[i] = static_cast<float>(i % 23) - 11;
    return x;
  }

  static void expect_block_of(const Array& x, const Array& y) {
    ASSERT_EQ(y.shape, x.shape);
    for (std::size_t i = 0; i < x.values.size(); ++i) {
      const bool is_first = i % 6 < 3;
      const float normalised = (x.values[is_first ? i + 3 : i - 3] / 2) + (is_first ? 1.0F : 2.0F);
      ASSERT_NEAR(y.values[i], std::max((2 * (normalised + 1)) + x.values[i], 0.0F), 1e-4) << i;
    }
  }

  bool is_divisible(const OnnxWriter& model) {
    return ml::Network(saved(model)).sample_cost({{4, 2, 3}}).has_value();
  }

 private:
  test::ScratchFolder folder_;
};

TEST_F(Models, AResidualBlockIsOneInstruction) {
  ml::Network network(residual_block());
  EXPECT_EQ(network.trace({{3, 2, 3}})->instructions.size(), 1U);
  EXPECT_EQ(network.outputs()[0].shape,
            (std::vector<std::optional<std::size_t>>{std::nullopt, 2, 3}));
}

TEST_F(Models, ArraysAndTensorsGiveTheSameOnEachBackEnd) {
  for (const std::string& name : {std::string("cpu"), test::test_device().id()}) {
    Model model(residual_block(), {{.device = name}});
    for (const std::size_t samples : {1, 0, 5})
      expect_block_of(batch_of(samples), model.run(batch_of(samples)));
    const Tensor x(TensorDevice(Placement{name}), batch_of(4));
    expect_block_of(batch_of(4), model.run(x).download());
    EXPECT_EQ(model.run(x).device(), x.device());
  }
}

TEST_F(Models, WhatOnlyLooksLikeAnEpilogueIsNotFused) {
  // The bias runs along the wrong axis, and the sum is used twice.
  Model model(saved(begun()
                        .floats("w", {3, 2}, {1, 0, 0, 1, 0, 0})
                        .floats("b", {2, 1}, {10, 20})
                        .node("MatMul", {"x", "w"}, "p")
                        .node("Add", {"p", "b"}, "s")
                        .node("Relu", {"s"}, "r")
                        .node("Add", {"r", "s"}, "y")),
              {{.device = "cpu"}});
  EXPECT_EQ(model.run(batch_of(1)).values, (std::vector<float>{-1, 0, 24, 26}));
}

// The host keeps such weights in strips, which suit only one of the two shapes.
TEST_F(Models, WideWeightsServeProductsOfTwoShapes) {
  const Array w = batch_of(70);
  Model model(saved(begun()
                        .floats("w", {3, 140}, w.values)
                        .integers("folded", {6, 70})
                        .integers("flat", {-1, 6})
                        .integers("wide", {-1, 280})
                        .node("MatMul", {"x", "w"}, "p")
                        .node("Reshape", {"p", "wide"}, "a")
                        .node("Reshape", {"w", "folded"}, "v")
                        .node("Reshape", {"x", "flat"}, "f")
                        .node("MatMul", {"f", "v"}, "b")
                        .node("Concat", {"a", "b"}, "y", OnnxWriter::number("axis", 1))),
              {{.device = "cpu"}});
  const Array x = batch_of(11);
  std::vector<float> expected(std::size_t{11} * 350);
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    float* const row = &expected[i / 6 * 350];
    for (std::size_t j = 0; j < 140; ++j)
      row[(i % 6 / 3 * 140) + j] += x.values[i] * w.values[(i % 3 * 140) + j];
    for (std::size_t j = 0; j < 70; ++j) row[280 + j] += x.values[i] * w.values[(i % 6 * 70) + j];
  }
  EXPECT_EQ(model.run(x).values, expected);
}

TEST_F(Models, MemoryIsReleasedAfterItsLastUse) {
  OnnxWriter chain = begun().node("Tanh", {"x"}, "0");
  for (int i = 0; i < 9; ++i)
    chain.node("Tanh", {std::to_string(i)}, i == 8 ? "y" : std::to_string(i + 1));
  EXPECT_EQ(ml::Network(saved(chain)).trace({{10, 2, 3}})->peak, 2U * 60);
}

TEST_F(Models, OnlyBatchesOfIndependentSamplesAreDivided) {
  const auto axis = [](std::int64_t value) { return OnnxWriter::number("axis", value); };
  const OnnxWriter counted = begun().node("Shape", {"x"}, "n", OnnxWriter::number("end", 1));
  const OnnxWriter flat = OnnxWriter(counted)
                              .integers("rest", {-1})
                              .node("Concat", {"n", "rest"}, "shape", axis(0))
                              .node("Reshape", {"x", "shape"}, "f");
  EXPECT_TRUE(is_divisible(begun().node("Softmax", {"x"}, "y", axis(1))));
  EXPECT_TRUE(is_divisible(begun().node("Concat", {"x", "x"}, "y", axis(2))));
  EXPECT_TRUE(is_divisible(OnnxWriter(flat).node("Relu", {"f"}, "y")));

  EXPECT_FALSE(is_divisible(begun().node("Softmax", {"x"}, "y", axis(0))));
  EXPECT_FALSE(is_divisible(begun().node("Concat", {"x", "x"}, "y", axis(0))));
  EXPECT_FALSE(is_divisible(
      OnnxWriter(flat).node("Gemm", {"f", "f"}, "y", OnnxWriter::number("transB", 1))));
  EXPECT_FALSE(is_divisible(begun()
                                .integers("first", {0})
                                .node("ReduceMean", {"x", "first"}, "m")
                                .node("Sub", {"x", "m"}, "y")));
  EXPECT_FALSE(is_divisible(OnnxWriter(counted)
                                .node("Cast", {"n"}, "c", OnnxWriter::number("to", 1))
                                .node("Div", {"x", "c"}, "y")));
  EXPECT_FALSE(is_divisible(begun()
                                .integers("back", {-1})
                                .integers("end", {-99})
                                .integers("first", {0})
                                .node("Slice", {"x", "back", "end", "first", "back"}, "y")));
}

TEST_F(Models, ALargeBatchGoesInSlicesOverThreads) {
  Model model(residual_block(), {{"cpu", 3}});
  const Array x = batch_of(200'003);
  expect_block_of(x, model.run(x));
}

TEST_F(Models, DevicesShareABatch) {
  Model model(residual_block(), {{"cpu," + test::test_device().id(), 2}});
  const Array x = batch_of(200'003);
  expect_block_of(x, model.run(x));
  const Explanation explanation = model.explain();
  ASSERT_EQ(explanation.shares.size(), 2U);
  EXPECT_NEAR(explanation.shares[0].share + explanation.shares[1].share, 1, 1e-9);
}

TEST_F(Models, AutoLoadsNoDriverForASmallBatch) {
  Model model(residual_block(), {{.device = "auto"}});
  expect_block_of(batch_of(2), model.run(batch_of(2)));
  EXPECT_NE(model.explain().reason.find("no driver was loaded"), std::string::npos);
}

TEST_F(Models, ADeviceThatJoinsAndFailsIsReplaced) {
  ml::Network network(residual_block());
  const Array x = batch_of(16);
  const AnyArrayView view = x;
  const test::FaultyDriver driver(test::test_device());
  for (const test::Fault& fault :
       {test::no_fault, test::Fault{.function = "clEnqueueNDRangeKernel"},
        test::Fault{.call = 1, .function = "clEnqueueReadBuffer"}}) {
    const test::FaultReport report = driver.run(fault, [&] {
      ml::BatchRunner batches(network, {.device = "auto"}, {.make_planner = test::taking_turns});
      // Devices open in the background, so the batch is repeated until one has failed or all work.
      const std::size_t executors = 1 + devices().size();
      const auto is_settled = [&] {
        const std::vector<DeviceShare> shares = batches.explain().shares;
        return fault.function.empty() ? shares.size() == executors && shares.back().share > 0
                                      : !batches.warnings().empty();
      };
      while (!is_settled() && !HasFailure()) {
        expect_block_of(x, std::get<Array>(batches.run({&view, 1}).front()));
      }
      EXPECT_EQ(batches.warnings().size(), test::FaultyDriver::so_far().hit() ? 1U : 0U);
    });
    EXPECT_EQ(report.leaks, 0) << report;
  }
}

TEST_F(Models, TheOnlyDeviceFailingIsAnErrorThatPasses) {
  const test::FaultyDriver driver(test::test_device());
  driver.run({.function = "clEnqueueNDRangeKernel"}, [&] {
    Model model(residual_block(), {{.device = test::test_device().id()}});
    EXPECT_TRUE(test::ends_in_device_error([&] { std::ignore = model.run(batch_of(3)); }));
    expect_block_of(batch_of(3), model.run(batch_of(3)));
  });
}

// Each run is one convolution of one sample, which would take many minutes.
TEST_F(Models, OneHugeSampleCanBeCancelled) {
  constexpr std::int64_t length = 1 << 22;
  const std::filesystem::path path =
      saved(OnnxWriter()
                .input("x", {-1, 1, length})
                .output("y")
                .node("Conv", {"x", "x"}, "y", OnnxWriter::list("pads", {0, length})));
  const Array x{{1, 1, length}, std::vector<float>(length)};
  for (const std::size_t threads : {1, 3}) {
    const auto cancel_third_call = [calls = 0, caller = std::this_thread::get_id()]() mutable {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      if (++calls == 3) throw std::domain_error("cancelled");
    };
    Model model(path, {{"cpu", threads}, cancel_third_call});
    EXPECT_THROW(std::ignore = model.run(x), std::domain_error);
  }
}

TEST_F(Models, AModelRunsAgainAfterItWasCancelled) {
  for (const std::string& name : {std::string("cpu"), test::test_device().id()}) {
    const auto cancel_first_call = [calls = 0]() mutable {
      if (++calls == 1) throw std::domain_error("cancelled");
    };
    Model model(residual_block(), {{name}, cancel_first_call});
    EXPECT_THROW(std::ignore = model.run(batch_of(3)), std::domain_error);
    expect_block_of(batch_of(3), model.run(batch_of(3)));
  }
}

TEST_F(Models, WhatASmallFileAsksForHasLimits) {
  const auto is_refused = [&](const OnnxWriter& model, std::string_view words) {
    return test::throws<FileError>([&] { return Model(saved(model)); }, {"limit", words});
  };
  const OnnxWriter square = begun().integers("shape", {2048, 2048}).node("Relu", {"x"}, "y");
  OnnxWriter many_constants = square;
  for (int i = 0; i < 100; ++i)
    many_constants.node("ConstantOfShape", {"shape"}, std::to_string(i));
  EXPECT_TRUE(is_refused(many_constants, "values"));
  EXPECT_TRUE(is_refused(
      OnnxWriter(square).node("ConstantOfShape", {"shape"}, "c").node("MatMul", {"c", "c"}, "p"),
      "operations"));
  OnnxWriter many_nodes = begun();
  for (int i = 0; i <= 100'000; ++i) many_nodes.node("Relu", {}, "");
  EXPECT_TRUE(is_refused(many_nodes, "100,000 nodes"));
  EXPECT_TRUE(is_refused(begun().node("Sum", std::vector<std::string_view>(500'001, "x"), "y"),
                         "500,000 inputs"));
}

TEST_F(Models, MistakesAreNamed) {
  Model model(residual_block(), {{.device = "cpu"}});
  const std::vector<ArrayView> none;
  EXPECT_TRUE(test::throws<InvalidArgument>([&] { return model.run(none); }, {"0 inputs", "'x'"}));
  EXPECT_TRUE(test::throws<InvalidArgument>([&] { return model.run(Array{{1, 2, 3}, {1}}); },
                                            {"1 values"}));
}

}  // namespace
}  // namespace firth
