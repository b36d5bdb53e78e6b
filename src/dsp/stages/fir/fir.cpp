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

std::unique_ptr<dsp::ChainRunner> fir_runner(const Taps& taps, const FirOptions& options,
                                             const dsp::Overrides& overrides) {
  return std::make_unique<dsp::ChainRunner>(
      std::make_shared<dsp::FirStage>(taps, options),
      dsp::RunnerOptions{
          .conversion = {.precision = options.precision,
                         .in_baseline = options.baseline,
                         .out_baseline = options.baseline,
                         .missing_value = options.missing_value},
          .placement = options.placement,
          .expected_frames = options.expected_frames,
          .purpose = fmt::format("filtering {} channels with {} taps",
                                 with_commas(options.channels), with_commas(taps.length())),
          .overrides = overrides});
}

const dsp::FirStage& fir_of(const dsp::ChainRunner& runner) {
  return static_cast<const dsp::FirStage&>(runner.chain());
}

}  // namespace

Fir::Fir(const Taps& taps, const FirOptions& options) : Fir(taps, options, dsp::Overrides{}) {}

Fir::Fir(const Queue& queue, const Taps& taps, const FirOptions& options)
    : Fir(taps, options, {.executors = {.queue = queue}}) {}

Fir::Fir(const Taps& taps, const FirOptions& options, const dsp::Overrides& overrides)
    : Processor(fir_runner(taps, options, overrides)),
      phase_(options.phase),
      baselines_(options.baseline) {
  if (phase_ == Phase::zero && !fir_of(runner()).bank().linear_phase()) {
    runner().warnings().emplace_back(dsp::not_linear_phase_warning);
  }
}

std::vector<std::byte> Fir::save_state() const {
  const dsp::FirStage& stage = fir_of(runner());
  const dsp::SavedState saved = runner().save();
  const std::array<std::uint64_t, 6> numbers{stage.in_channels(),
                                             stage.bank().length(),
                                             stage.bank().decimate(),
                                             stage.bank().fingerprint(),
                                             hash_bytes(std::as_bytes(std::span(baselines_))),
                                             saved.position};
  const PhaseCode causal = stage.timeline().pad == Pad::zero ? causal_from_zeros : padded_causal;
  return dsp::encode_state({.magic = fir_magic,
                            .phase = phase_ == Phase::zero ? zero_phase : causal,
                            .pad = static_cast<std::uint8_t>(stage.timeline().pad)},
                           numbers, saved);
}

void Fir::restore_state(std::span<const std::byte> state) {
  runner().restore(dsp::read_fir_state(state, fir_of(runner()), phase_, baselines_));
}

}  // namespace firth
