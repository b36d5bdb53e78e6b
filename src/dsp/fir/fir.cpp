#include "firth/fir.hpp"

#include <utility>

#include "dsp/blocks.hpp"
#include "dsp/fir/stream.hpp"

namespace firth {

Fir dsp::make_fir(const Taps& taps, const FirOptions& options, const Overrides& overrides,
                  const std::optional<Queue>& queue) {
  return FirStream::wrap(std::make_unique<FirStream>(taps, options, overrides, queue));
}

Fir::Fir(const Taps& taps, const FirOptions& options) : Fir(dsp::make_fir(taps, options, {})) {}

Fir::Fir(const Queue& queue, const Taps& taps, const FirOptions& options)
    : Fir(dsp::make_fir(taps, options, {}, queue)) {}

Fir::Fir(std::unique_ptr<dsp::FirStream> stream) noexcept : stream_(std::move(stream)) {}
Fir::Fir(Fir&& other) noexcept = default;
Fir& Fir::operator=(Fir&& other) noexcept = default;
Fir::~Fir() = default;

std::size_t Fir::process(ConstView in, View out) {
  return stream_->process(dsp::Samples::of(in), dsp::Samples::of(out));
}

std::size_t Fir::finish(View out) {
  return stream_->finish(dsp::Samples::of(out));
}

std::size_t Fir::process(const DeviceView& in, const DeviceView& out) {
  return stream_->process(dsp::samples_of(in), dsp::samples_of(out));
}

std::size_t Fir::finish(const DeviceView& out) {
  return stream_->finish(dsp::samples_of(out));
}

std::size_t Fir::output_frames(std::size_t input_frames) const noexcept {
  return stream_->output_frames(input_frames);
}

std::size_t Fir::tail_frames() const noexcept {
  return stream_->tail_frames();
}

void Fir::reset() {
  stream_->reset();
}

std::vector<std::byte> Fir::save_state() const {
  return stream_->save_state();
}

void Fir::restore_state(std::span<const std::byte> state) {
  stream_->restore_state(state);
}

std::vector<ChannelCounts> Fir::counts() const {
  return stream_->counts();
}

std::string Fir::device() const {
  return stream_->device();
}

Explanation Fir::explain() const {
  return stream_->explain();
}

Precision Fir::precision() const noexcept {
  return stream_->precision();
}

std::span<const std::string> Fir::warnings() const noexcept {
  return stream_->warnings();
}

}  // namespace firth
