// Running a Chain on a whole signal, in any way that a caller could.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "dsp/support/backends.hpp"
#include "dsp/support/samples.hpp"
#include "firth/chain.hpp"

namespace firth::test {

struct ChainJob {
  std::vector<Step> steps;
  Signal input;            ///< Rounded to `in_type` on its way in.
  ChainOptions options{};  ///< The harness sets `channels` and the device.
  SampleType in_type = SampleType::float32;
  SampleType out_type = SampleType::float32;

  /// Blocks take their sizes from this list in turn. With none, the signal is fed whole.
  std::vector<std::size_t> blocks{};
  Arrangement in_arrangement = Arrangement::planar;
  Arrangement out_arrangement = Arrangement::planar;

  /// After this many frames, the state is saved, and another chain restores it and goes on.
  std::optional<std::size_t> saved_at{};
};

/// Every back end, and the cores with an OpenCL device in both ways of sharing.
[[nodiscard]] std::vector<Backend> backends_and_sharing();

[[nodiscard]] Chain make_chain(const Backend& backend, const ChainJob& job);

/// Feeds `chain` the job's input from frame `first` on, and ends the signal. Throws if a call
/// changes its input, writes outside its output, or returns other than was predicted.
[[nodiscard]] Signal run(const Backend& backend, const ChainJob& job, Chain& chain,
                         std::size_t first = 0);

/// The same on a new chain.
[[nodiscard]] Signal run(const Backend& backend, const ChainJob& job);

/// The output frames `wanted`, from the input that they depend on and no more.
[[nodiscard]] Signal run_window(const Backend& backend, const ChainJob& job, Chain& chain,
                                FrameRange wanted);

/// Whether the shapes are equal, values that are not finite lie in the same places, and no other
/// differs by more than `tolerance`.
[[nodiscard]] testing::AssertionResult is_near(const Signal& actual, const Signal& expected,
                                               double tolerance);

}  // namespace firth::test
