#include "dsp/fir/team.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "base/sample_dispatch.hpp"
#include "dsp/fir/workload.hpp"
#include "dsp/native/native_backend.hpp"
#include "dsp/opencl/opencl_backend.hpp"

namespace firth::dsp {
namespace {

schedule::CrewSetup crew_setup(const TeamSetup& setup) {
  return {.roster = setup.roster,
          .needs = {.float64 = setup.backend.coding->has_float64()},
          .in_turns = setup.backend.overrides->sharing == Sharing::in_turns,
          .warnings = setup.warnings};
}

// Zeros in the shape of `samples`.
Samples blank_like(const Samples& samples, std::vector<std::byte>& memory) {
  memory.resize(samples.packed_bytes());
  return Samples::of(samples.packed_at(memory.data()));
}

// Whether every sample that is counted lies at a limit of the output's range. Integers cannot give
// a result that is not finite unless they overflow, and then the precision would not be left
// float32.
bool counts_only_clipping(const TeamSetup& setup) {
  const Coding& coding = *setup.backend.coding;
  return is_integer(coding.in) && is_integer(coding.out) && coding.real == SampleType::float32 &&
         setup.options->precision == Precision::automatic;
}

// For integers in host memory.
bool reaches_limits(Samples samples, IntegerRange range) {
  if (samples.is_interleaved()) {
    std::swap(samples.channels, samples.frames);
    std::swap(samples.channel_stride, samples.frame_stride);
  }
  if (samples.frames == 0) return false;
  if (samples.frame_stride != 1) return true;  // Too slow to search.
  if (std::cmp_equal(samples.channel_stride, samples.frames)) {
    samples.frames *= std::exchange(samples.channels, 1);
  }
  return with_sample_type(samples.type, [&]<class T>(T) {
    T least = std::numeric_limits<T>::max();
    T most = std::numeric_limits<T>::lowest();
    for (std::size_t row = 0; row < samples.channels; ++row) {
      const auto* const first = static_cast<const T*>(samples.view().at(row, 0));
      for (const T value : std::span(first, samples.frames)) {
        least = std::min(least, value);
        most = std::max(most, value);
      }
    }
    return least <= static_cast<T>(range.low) || most >= static_cast<T>(range.high);
  });
}

}  // namespace

struct Team::Member final : schedule::Member {
  Member(const BackendSetup& setup, const schedule::Target& target,
         const std::optional<Queue>& queue)
      : description(describe(target, *setup.overrides, setup.threads)),
        backend(target ? opencl::make_backend(setup, *target, queue) : native::make_backend(setup)),
        counts(setup.coding->channels()),
        is_native(!target) {}

  [[nodiscard]] std::string name() const override { return description; }
  [[nodiscard]] bool is_essential() const noexcept override { return is_home; }

  std::string description;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Engine> follower;
  std::uint64_t step = 0;             // That the follower's history is up to.
  std::vector<ChannelCounts> counts;  // Of work that may yet have to be done again.
  bool is_native;
  bool is_home = false;
};

Team::Team(const TeamSetup& setup)
    : setup_(setup),
      timeline_(setup.backend.bank->length(), *setup.options),
      crew_(crew_setup(setup), starter()),
      backlog_(timeline_.keep()),
      counts_(setup.backend.coding->channels()) {
  auto* const first = static_cast<Member*>(crew_.first());
  if (first != nullptr && (first->is_native || crew_.size() == 1)) {
    first->is_home = true;
    home_ = make_engine(*first->backend);
  } else {
    keeper_ = native::make_backend(setup.backend);
    home_ = make_engine(*keeper_);
  }
}

schedule::Opener Team::starter() const {
  return [this](const schedule::Target& target, const std::function<bool()>& /*go_on*/) {
    return std::make_unique<Member>(setup_.backend, target, *setup_.queue);
  };
}

// Builds the kernels that work like `in` to `out` needs, so that the stream never waits for them.
schedule::Opener Team::recruiter(const schedule::Work& work, const Samples& in,
                                 const Samples& out) const {
  const bool is_live = work.regime == schedule::Regime::small_blocks;
  return [this, is_live, in, out, start = position()](
             const schedule::Target& target,
             const std::function<bool()>& go_on) -> std::unique_ptr<Member> {
    const Context context(target.value());
    if (!go_on()) return nullptr;
    auto member = std::make_unique<Member>(setup_.backend, target, context.queue());
    if (!go_on()) return nullptr;
    member->backend->prepare(out.frames);
    if (is_live && go_on()) rehearse(*member, start, in, out);
    return member;
  };
}

// A follower's first block allocates its memory and transforms the taps, which a live stream has no
// time for. So it is given zeros in the shapes of a block that came at frame `start`.
void Team::rehearse(Member& member, std::uint64_t start, const Samples& in,
                    const Samples& out) const {
  std::vector<std::byte> in_memory;
  std::vector<std::byte> out_memory;
  member.follower = make_engine(*member.backend);
  member.follower->skip(start);
  member.follower->record(blank_like(in, in_memory));
  member.follower->write_recorded(in.frames, blank_like(out, out_memory));
  member.backend->collect_counts(member.counts);
  std::ranges::fill(member.counts, ChannelCounts{});
}

std::unique_ptr<Engine> Team::make_engine(Backend& backend) const {
  return std::make_unique<Engine>(backend, *setup_.backend.bank, timeline_, timeline_.pad,
                                  setup_.backend.overrides->algorithm);
}

Engine& Team::home_in_step() {
  if (backlog_.frames() > 0) backlog_.replay(*home_);
  return *home_;
}

// What follows the latest block, in jobs of `frames` frames.
schedule::Outlook Team::outlook_after(std::size_t frames) const noexcept {
  const std::uint64_t expected = setup_.options->expected_frames;
  if (frames_seen_ > expected) return schedule::Outlook::unknown(blocks_before_);
  return {static_cast<double>(expected - frames_seen_) / static_cast<double>(frames), true};
}

// A device that fails later would take its counts with it.
void Team::secure_counts(Member& member) {
  member.backend->collect_counts(member.counts);
  const std::scoped_lock lock(counts_mutex_);
  move_counts(member.counts, counts_);
}

// Has the crew call `function(member, range)` for the units of filtering `in` to `out`.
template <class Function>
void Team::share_out(const schedule::Work& work, std::size_t units, const Samples& in,
                     const Samples& out, const Function& function) {
  const auto run_part = [&](schedule::Member& any, schedule::UnitRange range, std::size_t threads) {
    auto& member = static_cast<Member&>(any);
    member.backend->use_threads(threads);
    function(member, range);
  };
  const auto opener = [&] { return recruiter(work, in, out); };
  crew_.share_out({.work = work,
                   .units = units,
                   .outlook = outlook_after(in.frames),
                   .is_timed = out.buffer == nullptr,
                   .run = std::cref(run_part),
                   .opener = std::cref(opener)});
}

void Team::process(const Samples& block, const Samples& out) {
  if (block.frames == 0) return;
  frames_seen_ += block.frames;
  if (home_->is_small(block)) {
    process_small(block, out);
  } else {
    home_in_step().process(block, out, *this);
  }
  ++step_;
  ++blocks_before_;
}

void Team::process_small(const Samples& block, const Samples& out) {
  bool is_followed = false;
  const auto filter = [&](Member& member, schedule::UnitRange /*the whole block*/) {
    is_followed = !member.is_home;
    if (is_followed) {
      follow(member, block, out);
      return;
    }
    home_in_step().record(block);
    home_->write_recorded(block.frames, out);
  };
  share_out(small_block_work(block, out, timeline_.taps, setup_.backend.coding->real), 1, block,
            out, filter);
  if (is_followed) backlog_.commit();
}

void Team::follow(Member& member, const Samples& block, const Samples& out) {
  if (!member.follower) member.follower = make_engine(*member.backend);
  if (std::exchange(member.step, step_ + 1) != step_) member.follower->catch_up(home_in_step());
  member.follower->record(block);

  // The host's own part costs little if it is done while the device works. Fetching the counts
  // still adds a tenth to a block's time, so it is left out where the output shows there are none.
  const bool can_tell = counts_only_clipping(setup_);
  bool is_staged = false;
  const auto chores = [&] {
    if (!std::exchange(is_staged, true)) backlog_.stage(block);
    if (!can_tell) member.backend->collect_counts(member.counts);
  };
  member.backend->while_waiting(std::cref(chores));
  member.follower->write_recorded(block.frames, out);
  member.backend->while_waiting(nullptr);
  if (!is_staged) backlog_.stage(block);
  if (!can_tell || reaches_limits(out, setup_.backend.coding->range)) secure_counts(member);
}

void Team::run(const Tile& tile) {
  Samples in = tile.block.frames > 0 ? tile.block : tile.past;
  in.frames = tile.out.frames * timeline_.decimate;
  const TileUnits units(tile, timeline_.decimate);
  schedule::Work work = tile_work(in, tile.out, tile.taps.count, setup_.backend.coding->real);
  work.repeated = work.operations * units.repeated();
  share_out(work, units.size(), in, tile.out, [&](Member& member, schedule::UnitRange range) {
    member.backend->convolve(units[range]);
    if (!member.is_home) secure_counts(member);
  });
}

void Team::finish(const Samples& out) {
  ++step_;
  blocks_before_ = 0;  // No more of this signal is to be expected.
  home_in_step().finish(out, *this);
}

void Team::restart() {
  ++step_;
  frames_seen_ = 0;
  blocks_before_ = 0;
  backlog_.clear();
  home_->restart();
}

void Team::resume(std::uint64_t position, std::span<const double> history) {
  ++step_;
  backlog_.clear();
  home_->resume(position, history);
}

std::vector<double> Team::read_history() {
  return home_in_step().read_history();
}

std::uint64_t Team::position() const noexcept {
  return home_->position() + backlog_.frames();
}

void Team::collect_counts(std::span<ChannelCounts> counts) {
  if (!keeper_) static_cast<Member*>(crew_.first())->backend->collect_counts(counts);
  move_counts(counts_, counts);
}

}  // namespace firth::dsp
