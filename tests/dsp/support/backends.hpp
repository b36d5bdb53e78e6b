// The back ends that a test runs on.
#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "dsp/fir/overrides.hpp"

namespace firth::test {

struct Backend {
  std::string name;  ///< Starts with "native" or "opencl", for --gtest_filter.
  std::string device;
  dsp::Overrides overrides;

  [[nodiscard]] bool is_native() const { return device == "cpu"; }

  friend void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }
};

/// The native back end on the best instruction set.
[[nodiscard]] Backend native_backend();

/// The OpenCL device that FIRTH_TEST_DEVICE names, or else the best one.
[[nodiscard]] Backend opencl_backend();

/// Native on every instruction set, OpenCL, and OpenCL with its transfers cut into many pieces.
[[nodiscard]] std::vector<Backend> backends();

/// True if there is no OpenCL device and none was asked for. Tests that need one then skip.
[[nodiscard]] bool opencl_is_absent();

/// A test that runs on each of a list of back ends.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
};

}  // namespace firth::test

#define FIRTH_RUN_ON(suite, backend_list)                            \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(backend_list), \
                           [](const auto& instance) { return instance.param.name; })
