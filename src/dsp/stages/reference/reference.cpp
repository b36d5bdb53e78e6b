#include "firth/reference.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "dsp/chain/runner.hpp"
#include "dsp/stages/reference/common_reference.hpp"
#include "firth/error.hpp"

namespace firth {
namespace {

dsp::StagePointer reference_stage(const ReferenceOptions& options) {
  dsp::check_channels(options.channels, options.baseline);
  std::vector<double> gains = options.gain;
  if (gains.empty()) gains.assign(options.channels, 1);
  if (gains.size() != options.channels) {
    throw InvalidArgument(
        fmt::format("there are {} gains for {} channels", gains.size(), options.channels));
  }
  for (std::size_t channel = 0; channel < gains.size(); ++channel) {
    if (std::isfinite(gains[channel]) && gains[channel] != 0) continue;
    throw InvalidArgument(fmt::format("the gain of channel {} is {}; it must be finite and not 0",
                                      channel, gains[channel]));
  }
  std::vector<std::size_t> all(options.channels);
  std::iota(all.begin(), all.end(), 0);
  return dsp::make_frame_stage(options.channels,
                               {dsp::make_common_reference(options.statistic, {all}, gains)});
}

// Floating-point samples have no baseline.
dsp::Samples as_input(dsp::Samples samples) {
  samples.centred = !is_integer(samples.type);
  return samples;
}

dsp::RunnerOptions reference_runner_options(const ReferenceOptions& options,
                                            const dsp::Overrides& overrides) {
  dsp::RunnerOptions runner;
  runner.conversion.precision = options.precision;
  runner.conversion.in_baseline = runner.conversion.out_baseline = options.baseline;
  runner.conversion.missing_value = options.missing_value;
  runner.placement = options.placement;
  runner.uses_one_device = true;
  runner.overrides = overrides;
  return runner;
}

}  // namespace

Reference::Reference(const ReferenceOptions& options) : Reference(options, dsp::Overrides{}) {}

Reference::Reference(const Queue& queue, const ReferenceOptions& options)
    : Reference(options, {.executors = {.queue = queue}}) {}

Reference::Reference(const ReferenceOptions& options, const dsp::Overrides& overrides)
    : Processor(std::make_unique<dsp::ChainRunner>(reference_stage(options),
                                                   reference_runner_options(options, overrides))) {}

void Reference::process(ConstView in, View out) {
  runner().process(as_input(dsp::Samples::of(in)), dsp::Samples::of(out));
}

void Reference::process(const DeviceView& in, const DeviceView& out) {
  runner().process(as_input(dsp::Samples::of(in)), dsp::Samples::of(out));
}

}  // namespace firth
