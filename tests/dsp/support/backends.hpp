// The back ends that a test runs on.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "dsp/chain/overrides.hpp"
#include "dsp/support/samples.hpp"
#include "firth/opencl/context.hpp"
#include "schedule/simd.hpp"

namespace firth::test {

enum class Sharing : std::uint8_t { planned, in_turns };

struct Backend {
  std::string name;  ///< Starts with "native", "opencl" or "shared", for --gtest_filter.
  std::string device;
  dsp::Overrides overrides;
  bool resident = false;  ///< Blocks are handed over in the device's memory.

  /// For a running test on one OpenCL device.
  std::optional<Context> context;

  [[nodiscard]] dsp::Overrides with_queue() const {
    dsp::Overrides all = overrides;
    if (context) all.executors.queue = context->queue();
    return all;
  }

  [[nodiscard]] bool is_native() const { return device == "cpu"; }
  [[nodiscard]] bool is_shared() const { return device.starts_with("cpu,"); }

  friend void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }
};

/// The native back end on the best instruction set.
[[nodiscard]] Backend native_backend();

/// The OpenCL device that FIRTH_TEST_DEVICE names, or else the best one.
[[nodiscard]] Backend opencl_backend();

/// Those two, on one stream.
[[nodiscard]] Backend shared_backend(Sharing sharing);

/// Native on every instruction set, OpenCL, OpenCL with its work cut into many pieces, and OpenCL
/// on resident blocks.
[[nodiscard]] std::vector<Backend> backends();

/// True if there is no OpenCL device and none was asked for. Tests that need one then skip.
[[nodiscard]] bool opencl_is_absent();

/// A test that runs on each of a list of back ends.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;

  [[nodiscard]] const Backend& backend() const { return backend_; }

 private:
  Backend backend_;
};

/// Calls `process(input view, output view)` on the blocks themselves, or for a resident back end on
/// copies that are then read back. The blocks may be one and the same.
template <class Process>
void hand_over(const Backend& backend, Block& in, Block& out, const Process& process) {
  if (!backend.resident) {
    process(in.view(), out.view());
    return;
  }
  const RawBuffer in_copy = backend.context->upload(in.bytes());
  const RawBuffer out_copy = &in == &out ? in_copy : backend.context->upload(out.bytes());
  process(in.view_in(in_copy), out.view_in(out_copy));
  in_copy.download(in.bytes());
  out_copy.download(out.bytes());
}

}  // namespace firth::test

#define FIRTH_RUN_ON(suite, backend_list)                            \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(backend_list), \
                           [](const auto& instance) { return instance.param.name; })
