#include "firth/processor.hpp"

#include <utility>

#include "dsp/chain/runner.hpp"

namespace firth {

Processor::Processor(std::unique_ptr<dsp::ChainRunner> runner) noexcept
    : runner_(std::move(runner)) {}

Processor::Processor(Processor&& other) noexcept = default;
Processor& Processor::operator=(Processor&& other) noexcept = default;
Processor::~Processor() = default;

std::size_t Processor::process(ConstView in, View out) {
  return runner_->process(dsp::Samples::of(in), dsp::Samples::of(out));
}

std::size_t Processor::finish(View out) {
  return runner_->finish(dsp::Samples::of(out));
}

std::size_t Processor::process(const DeviceView& in, const DeviceView& out) {
  return runner_->process(dsp::Samples::of(in), dsp::Samples::of(out));
}

std::size_t Processor::finish(const DeviceView& out) {
  return runner_->finish(dsp::Samples::of(out));
}

std::size_t Processor::output_frames(std::size_t input_frames) const noexcept {
  return runner_->output_frames(input_frames);
}

std::size_t Processor::tail_frames() const noexcept {
  return runner_->tail_frames();
}

double Processor::delay() const noexcept {
  return runner_->chain().delay();
}

void Processor::reset() {
  runner_->reset();
}

std::vector<ChannelCounts> Processor::counts() const {
  return runner_->counts();
}

std::string Processor::device() const {
  return runner_->device();
}

Explanation Processor::explain() const {
  return runner_->explain();
}

Precision Processor::precision() const noexcept {
  return runner_->precision();
}

std::span<const std::string> Processor::warnings() const noexcept {
  return runner_->warnings();
}

std::optional<SampleType> Processor::output_type() const noexcept {
  const std::optional<dsp::SampleTypes> types = runner_->types();
  return types ? std::optional(types->out) : std::nullopt;
}

}  // namespace firth
