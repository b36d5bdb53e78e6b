#include "firth/fir.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "dsp/chain/runner.hpp"
#include "dsp/stages/fir/fir_state.hpp"
#include "firth/error.hpp"

namespace firth {
namespace {

constexpr dsp::StatePrefix::Magic fir_magic = {'F', 'I', 'R', 'T', 'H', 'F', 'I', 'R'};

// Release 0.1.0 stored a padding for causal filters too, and ignored it. So a causal filter that
// does pad has a phase code of its own.
enum PhaseCode : std::uint8_t { causal_from_zeros, zero_phase, padded_causal };

void require_same(std::string_view other, bool same) {
  if (!same) throw InvalidArgument(fmt::format("the state was saved by a filter with {}", other));
}

}  // namespace

bool dsp::is_fir_state(std::span<const std::byte> state) noexcept {
  return std::ranges::equal(state.first(std::min(state.size(), fir_magic.size())),
                            std::as_bytes(std::span(fir_magic)));
}

dsp::SavedState dsp::read_fir_state(std::span<const std::byte> state, const FirStage& stage,
                                    Phase phase, std::span<const double> baselines) {
  std::array<std::uint64_t, 6> numbers{};
  StateReader reader(state, fir_magic, "filter", numbers);
  const auto [channels, taps, decimate, fingerprint, baselines_hash, position] = numbers;
  require_saved_count("channels", channels, stage.in_channels());
  require_saved_count("taps", taps, stage.bank().length());
  require_same("other taps", fingerprint == stage.bank().fingerprint());
  require_same(fmt::format("a decimation of {}, not {}", decimate, stage.bank().decimate()),
               decimate == stage.bank().decimate());
  const std::uint8_t code = reader.prefix().phase;
  require_same("another phase", (code == zero_phase) == (phase == Phase::zero));
  const Pad pad = code == causal_from_zeros ? Pad::zero : static_cast<Pad>(reader.prefix().pad);
  require_same("other padding", pad == stage.timeline().pad);
  require_same("other baselines", baselines_hash == hash_bytes(std::as_bytes(baselines)));

  SavedState saved = reader.rest(channels);
  saved.position = position;
  if (saved.types) {
    require_saved_count("samples of history", saved.values.size(),
                        channels * stage.timeline().keep());
  }
  return saved;
}

namespace {

dsp::RunnerOptions fir_runner_options(const dsp::FirStage& fir, const FirOptions& options,
                                      const dsp::Overrides& overrides) {
  dsp::RunnerOptions runner;
  runner.conversion.precision = options.precision;
  runner.conversion.in_baseline = runner.conversion.out_baseline = options.baseline;
  runner.conversion.missing_value = options.missing_value;
  runner.placement = options.placement;
  runner.expected_frames = options.expected_frames;
  runner.purpose = fmt::format("filtering {} channels with {} taps", with_commas(options.channels),
                               with_commas(fir.bank().length()));
  runner.overrides = overrides;
  return runner;
}

}  // namespace

struct Fir::State {
  State(const std::shared_ptr<const dsp::FirStage>& fir, const FirOptions& options,
        const dsp::Overrides& overrides)
      : stage(fir.get()),
        phase(options.phase),
        baselines(options.baseline),
        runner(fir, fir_runner_options(*fir, options, overrides)) {}

  const dsp::FirStage* stage;
  Phase phase;
  std::vector<double> baselines;
  dsp::ChainRunner runner;
};

Fir::Fir(const Taps& taps, const FirOptions& options) : Fir(taps, options, dsp::Overrides{}) {}

Fir::Fir(const Queue& queue, const Taps& taps, const FirOptions& options)
    : Fir(taps, options, {.executors = {.queue = queue}}) {}

Fir::Fir(const Taps& taps, const FirOptions& options, const dsp::Overrides& overrides)
    : state_(std::make_unique<State>(std::make_shared<dsp::FirStage>(taps, options), options,
                                     overrides)) {
  if (options.phase == Phase::zero && !state_->stage->bank().linear_phase()) {
    state_->runner.warnings().emplace_back(dsp::not_linear_phase_warning);
  }
}

Fir::Fir(Fir&& other) noexcept = default;
Fir& Fir::operator=(Fir&& other) noexcept = default;
Fir::~Fir() = default;

std::size_t Fir::process(ConstView in, View out) {
  return state_->runner.process(dsp::Samples::of(in), dsp::Samples::of(out));
}

std::size_t Fir::finish(View out) {
  return state_->runner.finish(dsp::Samples::of(out));
}

std::size_t Fir::process(const DeviceView& in, const DeviceView& out) {
  return state_->runner.process(dsp::Samples::of(in), dsp::Samples::of(out));
}

std::size_t Fir::finish(const DeviceView& out) {
  return state_->runner.finish(dsp::Samples::of(out));
}

std::size_t Fir::output_frames(std::size_t input_frames) const noexcept {
  return state_->runner.output_frames(input_frames);
}

std::size_t Fir::tail_frames() const noexcept {
  return state_->runner.tail_frames();
}

double Fir::delay() const noexcept {
  return state_->stage->delay();
}

void Fir::reset() {
  state_->runner.reset();
}

std::vector<std::byte> Fir::save_state() const {
  const dsp::FirStage& stage = *state_->stage;
  const dsp::SavedState saved = state_->runner.save();
  const std::array<std::uint64_t, 6> numbers{
      stage.in_channels(),
      stage.bank().length(),
      stage.bank().decimate(),
      stage.bank().fingerprint(),
      hash_bytes(std::as_bytes(std::span(state_->baselines))),
      saved.position};
  const PhaseCode causal = stage.timeline().pad == Pad::zero ? causal_from_zeros : padded_causal;
  return dsp::encode_state({.magic = fir_magic,
                            .phase = state_->phase == Phase::zero ? zero_phase : causal,
                            .pad = static_cast<std::uint8_t>(stage.timeline().pad)},
                           numbers, saved);
}

void Fir::restore_state(std::span<const std::byte> state) {
  state_->runner.restore(
      dsp::read_fir_state(state, *state_->stage, state_->phase, state_->baselines));
}

std::vector<ChannelCounts> Fir::counts() const {
  return state_->runner.counts();
}

std::string Fir::device() const {
  return state_->runner.device();
}

Explanation Fir::explain() const {
  return state_->runner.explain();
}

Precision Fir::precision() const noexcept {
  return state_->runner.precision();
}

std::span<const std::string> Fir::warnings() const noexcept {
  return state_->runner.warnings();
}

}  // namespace firth
