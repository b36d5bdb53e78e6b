// Common referencing: taking the median or mean of all channels off each of them.
// docs/cpp.md has the whole contract.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "firth/device_view.hpp"
#include "firth/fir.hpp"
#include "firth/opencl/queue.hpp"
#include "firth/placement.hpp"
#include "firth/processor.hpp"
#include "firth/view.hpp"

namespace firth {

enum class Statistic : std::uint8_t {
  median,  ///< Of an even number of values, the mean of the middle two.
  mean,
};

struct ReferenceOptions {
  std::size_t channels = 1;
  Statistic statistic = Statistic::median;

  /// Automatic is float64 if either side is float64 or int32, if a baseline lies beyond ±65,536, or
  /// for integer output where gains differ more than 16-fold; else float32.
  Precision precision = Precision::automatic;

  /// For each channel, what a stored step is worth in a unit that all channels share: finite and
  /// not 0. The reference r is taken over gain·x, and the result is x − r/gain. Empty means all 1.
  std::vector<double> gain{};

  /// For each channel, the integer that stands for zero: it is taken off integer input and put on
  /// integer output. Floating-point samples have none, so a Fir's can be referenced as they are.
  /// Empty means what it does in FirOptions.
  std::vector<double> baseline{};

  /// As in FirOptions.
  std::optional<std::int32_t> missing_value{};

  /// An automatic choice is the CPU, which is done before the samples could have reached a GPU.
  Placement placement{};
};

/// Subtracts from every sample the median or mean of its frame.
///
/// A NaN or infinity is left out of the reference and stays in its own channel. Frames do not
/// depend on each other, so blocks may have any size and order. Otherwise its contract is that of
/// Processor.
class Reference : private Processor {
 public:
  /// Throws InvalidArgument for bad options, and DeviceError for a device that is named but
  /// unusable.
  explicit Reference(const ReferenceOptions& options);

  /// A stage that runs on `queue`, whatever the placement says, and so can also take DeviceViews.
  Reference(const Queue& queue, const ReferenceOptions& options);

  /// For firth's own tests.
  Reference(const ReferenceOptions& options, const dsp::Overrides& overrides);

  /// References one block into the first `in.frames` frames of `out`. `out` may be `in` itself; any
  /// other overlap costs a copy.
  void process(ConstView in, View out);

  /// The same for samples in the memory of the queue's context, which never leave the device. The
  /// work is enqueued, in order with the queue's other commands, and may not be done on return.
  void process(const DeviceView& in, const DeviceView& out);

  using Processor::counts;
  using Processor::device;
  using Processor::reset;
};

}  // namespace firth
