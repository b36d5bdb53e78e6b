#include "firth/reference.hpp"

#include <utility>

#include "dsp/blocks.hpp"
#include "dsp/reference/stage.hpp"

namespace firth {

Reference dsp::make_reference(const ReferenceOptions& options, const Overrides& overrides,
                              const std::optional<Queue>& queue) {
  return ReferenceStage::wrap(std::make_unique<ReferenceStage>(options, overrides, queue));
}

Reference::Reference(const ReferenceOptions& options)
    : Reference(dsp::make_reference(options, {})) {}

Reference::Reference(const Queue& queue, const ReferenceOptions& options)
    : Reference(dsp::make_reference(options, {}, queue)) {}

Reference::Reference(std::unique_ptr<dsp::ReferenceStage> stage) noexcept
    : stage_(std::move(stage)) {}
Reference::Reference(Reference&& other) noexcept = default;
Reference& Reference::operator=(Reference&& other) noexcept = default;
Reference::~Reference() = default;

void Reference::process(ConstView in, View out) {
  stage_->process(dsp::Samples::of(in), dsp::Samples::of(out));
}

void Reference::process(const DeviceView& in, const DeviceView& out) {
  stage_->process(dsp::samples_of(in), dsp::samples_of(out));
}

void Reference::reset() {
  stage_->reset();
}

std::vector<ChannelCounts> Reference::counts() const {
  return stage_->counts();
}

std::string Reference::device() const {
  return stage_->device();
}

}  // namespace firth
