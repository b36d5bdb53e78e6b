#include "dsp/reference/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "dsp/backend.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

ReferenceOptions checked(ReferenceOptions options) {
  check(CodingOptions{.channels = options.channels, .baseline = options.baseline});
  if (options.gain.empty()) options.gain.assign(options.channels, 1);
  if (options.gain.size() != options.channels) {
    throw InvalidArgument(
        fmt::format("there are {} gains for {} channels", options.gain.size(), options.channels));
  }
  for (std::size_t channel = 0; channel < options.channels; ++channel) {
    if (std::isfinite(options.gain[channel]) && options.gain[channel] != 0) continue;
    throw InvalidArgument(fmt::format("the gain of channel {} is {}; it must be finite and not 0",
                                      channel, options.gain[channel]));
  }
  return options;
}

double greatest_magnitude(const std::vector<double>& values) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return std::max(-*least, *most);
}

// Whether each output sample takes the place of its own input, which is read before it is written.
bool coincide(const Samples& in, const Samples& out) {
  const bool same_start =
      in.buffer == nullptr ? in.host == out.host : in.buffer->native() == out.buffer->native();
  return same_start && in.offset == out.offset && size_of(in.type) == size_of(out.type) &&
         in.channel_stride == out.channel_stride && in.frame_stride == out.frame_stride;
}

}  // namespace

ReferenceStage::ReferenceStage(ReferenceOptions options, Overrides overrides,
                               std::optional<Queue> queue)
    : options_(checked(std::move(options))),
      overrides_(std::move(overrides)),
      queue_(std::move(queue)),
      roster_(queue_ ? schedule::Roster(queue_->device(), options_.placement.threads)
                     : schedule::Roster(options_.placement)),
      device_(
          describe(roster_.targets({.float64 = options_.precision == Precision::float64}).front(),
                   overrides_, roster_.threads())),
      counts_(options_.channels) {
  // Only the ratios matter. This way equal gains are exact, and no weighted sample overflows.
  const double greatest = greatest_magnitude(options_.gain);
  for (const double gain : options_.gain) {
    weights_.push_back(gain / greatest);
    inverse_weights_.push_back(greatest / gain);
  }
}

Reference ReferenceStage::wrap(std::unique_ptr<ReferenceStage> stage) noexcept {
  return Reference(std::move(stage));
}

void ReferenceStage::process(Samples in, const Samples& out) {
  check_block(in, "input", options_.channels, in.frames, queue_);
  check_output(out, options_.channels, in.frames, queue_);
  if (!types_) start({in.type, out.type});
  require_types(*types_, {in.type, out.type});
  if (in.frames == 0) return;

  in.centred = !is_integer(in.type);
  const Samples written = out.slice_frames(0, in.frames);
  const bool spoils_input = may_overlap(in, written) && !coincide(in, written);
  backend_->process(spoils_input ? backend_->hold(in) : in, written);
}

void ReferenceStage::reset() {
  if (backend_) backend_->collect_counts(counts_);
  std::ranges::fill(counts_, ChannelCounts{});
  types_.reset();
}

const std::vector<ChannelCounts>& ReferenceStage::counts() {
  if (backend_) backend_->collect_counts(counts_);
  return counts_;
}

void ReferenceStage::start(SampleTypes types) {
  if (!backend_ || types != SampleTypes{coding_.in, coding_.out}) {
    Coding coding = make_coding({options_.channels, options_.precision, options_.baseline,
                                 options_.missing_value, greatest_magnitude(inverse_weights_)},
                                types.in, types.out);
    const schedule::Target target = roster_.targets({.float64 = coding.has_float64()}).front();
    backend_.reset();
    coding_ = std::move(coding);
    const ReferenceSetup setup{&coding_,         options_.statistic, weights_,
                               inverse_weights_, roster_.threads(),  &overrides_};
    backend_ =
        target ? opencl::make_reference(setup, *target, queue_) : native::make_reference(setup);
  }
  types_ = types;
}

}  // namespace firth::dsp
