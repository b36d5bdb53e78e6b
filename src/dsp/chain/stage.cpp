#include "dsp/chain/stage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/hash.hpp"
#include "dsp/chain/on_host.hpp"
#include "dsp/rows/converter.hpp"

namespace firth::dsp {
namespace {

thread_local std::uint64_t host_trips = 0;

// Runs a stage on the host for an OpenCL executor.
class StageOnHost final : public BoundStage {
 public:
  StageOnHost(const Stage& stage, const Binding& binding)
      : executor_(&binding.executor),
        converter_(make_converter(binding.executor, binding.conversion)),
        stage_(stage.bind({binding.executor.host(),
                           Conversion::of_rows(binding.conversion.real, stage.in_channels(),
                                               stage.out_channels()),
                           binding.overrides})) {}

  void start_at(std::uint64_t output) override { stage_->start_at(output); }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    const Samples rows = device_rows(in);
    converter_->copy(in, rows);
    const Samples fetched = host_rows(in, in_memory_);
    converter_->read(rows, fetched.host);
    ++host_trips;
    stage_->process(position, fetched, host_rows(out, out_memory_));
    send(out);
  }

  void finish(std::uint64_t frames, const Samples& out) override {
    stage_->finish(frames, host_rows(out, out_memory_));
    send(out);
  }

  void save(std::uint64_t position, std::vector<double>& state) override {
    stage_->save(position, state);
  }

  void restore(std::uint64_t position, std::span<const double>& state) override {
    stage_->restore(position, state);
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_->collect_counts(totals);
  }

 private:
  [[nodiscard]] SampleType real() const noexcept { return converter_->conversion().real; }

  Samples device_rows(const Samples& like) {
    return executor_->rows(device_memory_, real(), like.channels, like.frames);
  }

  Samples host_rows(const Samples& like, AlignedBuffer& memory) const {
    memory.reserve(((like.channels * like.frames) + row_slack) * size_of(real()));
    return Samples::rows(memory.data(), real(), like.channels, like.frames, like.frames);
  }

  void send(const Samples& out) {
    if (out.frames == 0) return;
    const Samples rows = device_rows(out);
    converter_->write(out_memory_.data(), rows);
    converter_->copy(rows, out);
  }

  schedule::Executor* executor_;
  std::unique_ptr<Converter> converter_;
  std::unique_ptr<BoundStage> stage_;
  schedule::Memory device_memory_;
  AlignedBuffer in_memory_;
  AlignedBuffer out_memory_;
};

}  // namespace

std::uint64_t hash_rounded(std::string_view name, std::span<const double> values) {
  constexpr int bits = 20;
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  // The margin keeps a largest value of 1 from lying on the border between two exponents.
  const int exponent = largest == 0 ? 0 : std::ilogb(largest * 1.001);
  std::vector<std::int64_t> rounded{exponent};
  for (const double value : values)
    rounded.push_back(std::llround(std::scalbn(value, bits - exponent)));
  return hash_values(name, rounded);
}

std::unique_ptr<BoundStage> bind_on_host(const Stage& stage, const Binding& binding) {
  return std::make_unique<StageOnHost>(stage, binding);
}

std::uint64_t trips_to_host() noexcept {
  return host_trips;
}

std::unique_ptr<BoundStage> Stage::bind(const Binding& binding) const {
  if (binding.executor.opencl() == nullptr || runs_on_opencl()) return make_bound(binding);
  return bind_on_host(*this, binding);
}

double Stage::rate_ratio() const noexcept {
  return static_cast<double>(outputs_in_all(long_signal)) / static_cast<double>(long_signal);
}

FrameRange Stage::input_for(FrameRange outputs) const noexcept {
  const std::uint64_t first = first_input(outputs.first);
  std::uint64_t enough = first + 1;
  while (outputs_after(enough) < outputs.end && enough < long_signal << 8U) enough *= 2;
  std::uint64_t too_few = first;
  while (enough - too_few > 1) {
    const std::uint64_t middle = std::midpoint(too_few, enough);
    (outputs_after(middle) < outputs.end ? too_few : enough) = middle;
  }
  return {first, enough};
}

std::uint64_t Stage::reach() const noexcept {
  return long_signal - first_input(outputs_after(long_signal));
}

}  // namespace firth::dsp
