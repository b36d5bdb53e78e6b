#include "dsp/fir/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "dsp/blocks.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

FirOptions checked(FirOptions options) {
  check(CodingOptions{.channels = options.channels, .baseline = options.baseline});
  if (options.decimate == 0 || options.decimate > max_taps) {
    throw InvalidArgument(fmt::format("the decimation factor is {}; it must be from 1 to {}",
                                      with_commas(options.decimate), with_commas(max_taps)));
  }
  return options;
}

}  // namespace

FirStream::FirStream(const Taps& taps, FirOptions options, Overrides overrides,
                     std::optional<Queue> queue)
    : options_(checked(std::move(options))),
      overrides_(std::move(overrides)),
      queue_(std::move(queue)),
      bank_(taps, options_.channels, options_.decimate),
      timeline_(bank_.length(), options_),
      roster_(queue_ ? schedule::Roster(queue_->device(), options_.placement.threads)
                     : schedule::Roster(options_.placement)),
      counts_(options_.channels) {
  const bool float64 = options_.precision == Precision::float64;
  require_history(float64 ? SampleType::float64 : SampleType::float32);
  static_cast<void>(roster_.targets({.float64 = float64}));  // Refuses a device at once.
  if (options_.phase == Phase::zero && !bank_.linear_phase()) {
    warnings_.emplace_back(
        "the taps are not linear-phase, so removing their delay does not give zero phase");
  }
}

Fir FirStream::wrap(std::unique_ptr<FirStream> stream) noexcept {
  return Fir(std::move(stream));
}

// After a failure the history may be half advanced, and going on would give wrong samples.
template <class Function>
void FirStream::change_state(const Function& function) {
  if (fault_) std::rethrow_exception(fault_);
  try {
    function();
  } catch (...) {
    fault_ = std::current_exception();
    throw;
  }
}

std::size_t FirStream::process(const Samples& in, const Samples& out) {
  const std::size_t frames = output_frames(in.frames);
  check_block(in, "input", options_.channels, in.frames, queue_);
  check_output(out, options_.channels, frames, queue_);
  if (!types_) start({in.type, out.type});
  require_types(*types_, {in.type, out.type});

  const Samples written = out.slice_frames(0, frames);
  change_state([&] { team_->process(may_overlap(in, written) ? team_->hold(in) : in, written); });
  return frames;
}

std::size_t FirStream::finish(const Samples& out) {
  const std::size_t frames = tail_frames();
  if (frames > 0) {
    check_output(out, options_.channels, frames, queue_);
    require_types(*types_, {types_->in, out.type});
  }
  if (team_) change_state([&] { team_->finish(out.slice_frames(0, frames)); });
  return frames;
}

std::size_t FirStream::output_frames(std::size_t input_frames) const noexcept {
  return timeline_.outputs_after(position() + input_frames) - timeline_.outputs_after(position());
}

std::size_t FirStream::tail_frames() const noexcept {
  return divide_up(position(), options_.decimate) - timeline_.outputs_after(position());
}

void FirStream::reset() {
  if (std::exchange(fault_, nullptr)) team_.reset();
  if (team_) {
    change_state([&] { team_->restart(); });
    team_->collect_counts(counts_);
  }
  std::ranges::fill(counts_, ChannelCounts{});
  types_.reset();
}

std::vector<std::byte> FirStream::save_state() {
  if (fault_) std::rethrow_exception(fault_);
  SavedState state{.types = types_, .position = position(), .counts = counts()};
  if (types_) state.history = team_->read_history();
  return encode(identity(), state);
}

void FirStream::restore_state(std::span<const std::byte> bytes) {
  SavedState state = decode(identity(), bytes);
  if (fault_) reset();
  if (state.types) start(*state.types);
  reset();
  types_ = state.types;
  counts_ = std::move(state.counts);
  if (types_) change_state([&] { team_->resume(state.position, state.history); });
}

const std::vector<ChannelCounts>& FirStream::counts() {
  if (team_) team_->collect_counts(counts_);
  return counts_;
}

std::string FirStream::device() {
  if (team_) return team_->crew().devices();
  const std::vector<schedule::Target> targets = roster_.targets({});
  if (roster_.is_open() || targets.size() > 1) return {};
  return describe(targets.front(), overrides_, roster_.threads());
}

Explanation FirStream::explain() {
  return team_ ? team_->crew().explain() : Explanation{};
}

Precision FirStream::precision() const noexcept {
  if (!types_) return options_.precision;
  return coding_.real == SampleType::float64 ? Precision::float64 : Precision::float32;
}

CodingOptions FirStream::coding_options() const noexcept {
  return {options_.channels, options_.precision, options_.baseline, options_.missing_value,
          bank_.gain()};
}

StreamIdentity FirStream::identity() const {
  return {.channels = options_.channels,
          .taps = bank_.length(),
          .decimate = options_.decimate,
          .taps_fingerprint = bank_.fingerprint(),
          .baseline_fingerprint = hash_bytes(std::as_bytes(std::span(options_.baseline))),
          .phase = options_.phase,
          .pad = timeline_.pad,
          .history = timeline_.keep()};
}

std::uint64_t FirStream::position() const noexcept {
  return team_ ? team_->position() : 0;
}

void FirStream::require_history(SampleType real) const {
  require_memory(options_.channels * History::capacity(timeline_.keep()) * size_of(real),
                 fmt::format("filtering {} channels with {} taps", with_commas(options_.channels),
                             with_commas(bank_.length())));
}

void FirStream::start(SampleTypes types) {
  if (!team_ || types != SampleTypes{coding_.in, coding_.out}) {
    Coding coding = make_coding(coding_options(), types.in, types.out);
    types_.reset();
    team_.reset();
    coding_ = std::move(coding);
    require_history(coding_.real);
    team_.emplace(TeamSetup{{&coding_, &bank_, roster_.threads(), &overrides_},
                            &options_,
                            &roster_,
                            &queue_,
                            &warnings_});
  }
  types_ = types;
}

}  // namespace firth::dsp
