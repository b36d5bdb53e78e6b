// What the reference stage asks of a device.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "dsp/coding.hpp"
#include "dsp/fir/overrides.hpp"
#include "dsp/samples.hpp"
#include "firth/reference.hpp"

namespace firth::dsp {

/// What a back end is made from. What it points to outlives the back end.
struct ReferenceSetup {
  const Coding* coding;
  Statistic statistic;
  std::span<const double> weights;          ///< Each channel's gain over the greatest of them.
  std::span<const double> inverse_weights;  ///< 1 / weights.
  std::size_t threads;
  const Overrides* overrides;
};

/// One device at work on one stage. Its calls behave as Backend's do, and take no empty samples.
class ReferenceBackend {
 public:
  ReferenceBackend() = default;
  ReferenceBackend(const ReferenceBackend&) = delete;
  ReferenceBackend& operator=(const ReferenceBackend&) = delete;
  virtual ~ReferenceBackend() = default;

  /// Copies `in` to rows in the back end's memory, which last until the next hold().
  [[nodiscard]] virtual Samples hold(const Samples& in) = 0;

  /// `out` has the shape of `in`, and either lies sample for sample on it or does not overlap it.
  virtual void process(const Samples& in, const Samples& out) = 0;

  /// Adds to `counts` what has been counted since the last call.
  virtual void collect_counts(std::span<ChannelCounts> counts) = 0;
};

namespace native {
[[nodiscard]] std::unique_ptr<ReferenceBackend> make_reference(const ReferenceSetup& setup);
}

namespace opencl {
/// Works on `queue` if there is one, which is then a queue of `device`.
[[nodiscard]] std::unique_ptr<ReferenceBackend> make_reference(const ReferenceSetup& setup,
                                                               const Device& device,
                                                               const std::optional<Queue>& queue);
}  // namespace opencl

}  // namespace firth::dsp
