#include "dsp/fir/team.hpp"

#include <algorithm>
#include <functional>
#include <utility>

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

// Builds the kernels that tiles of about `outputs` outputs need, so that the stream never waits.
schedule::Opener Team::recruiter(std::size_t outputs) const {
  return [setup = setup_.backend, outputs](
             const schedule::Target& target,
             const std::function<bool()>& go_on) -> std::unique_ptr<Member> {
    const Context context(target.value());
    if (!go_on()) return nullptr;
    auto member = std::make_unique<Member>(setup, target, context.queue());
    if (!go_on()) return nullptr;
    member->backend->prepare(outputs);
    return member;
  };
}

std::unique_ptr<Engine> Team::make_engine(Backend& backend) const {
  return std::make_unique<Engine>(backend, *setup_.backend.bank, timeline_, setup_.options->pad,
                                  setup_.backend.overrides->algorithm);
}

Engine& Team::home_in_step() {
  if (backlog_.frames() > 0) backlog_.replay(*home_);
  return *home_;
}

// Has the crew call `function(member, range)` for the units of filtering `in` to `out`.
template <class Function>
void Team::share_out(const schedule::Work& work, std::size_t units, const Samples& in,
                     const Samples& out, const Function& function) {
  const auto run_part = [&](schedule::Member& any, schedule::UnitRange range, std::size_t threads) {
    auto& member = static_cast<Member&>(any);
    member.backend->use_threads(threads);
    function(member, range);
    if (member.is_home) return;
    // A device that fails later would take its counts with it.
    member.backend->collect_counts(member.counts);
    const std::scoped_lock lock(counts_mutex_);
    move_counts(member.counts, counts_);
  };
  const auto opener = [&] { return recruiter(out.frames); };
  const std::uint64_t expected = setup_.options->expected_frames;
  const auto to_come = static_cast<double>(expected - std::min(expected, frames_seen_));
  crew_.share_out({.work = work,
                   .units = units,
                   .outlook = {to_come / static_cast<double>(in.frames), frames_seen_ <= expected},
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

  // The host's own part costs nothing if it is done while the device works.
  bool is_staged = false;
  const auto chores = [&] {
    if (!std::exchange(is_staged, true)) backlog_.stage(block);
    member.backend->collect_counts(member.counts);
  };
  member.backend->while_waiting(std::cref(chores));
  member.follower->write_recorded(block.frames, out);
  member.backend->while_waiting(nullptr);
  if (!is_staged) backlog_.stage(block);
}

void Team::run(const Tile& tile) {
  Samples in = tile.block.frames > 0 ? tile.block : tile.past;
  in.frames = tile.out.frames * timeline_.decimate;
  const TileUnits units(tile, timeline_.decimate);
  share_out(tile_work(in, tile.out, tile.taps.count, setup_.backend.coding->real), units.size(), in,
            tile.out, [&](Member& member, schedule::UnitRange range) {
              member.backend->convolve(units[range]);
            });
}

void Team::finish(const Samples& out) {
  ++step_;
  home_in_step().finish(out, *this);
}

void Team::restart() {
  ++step_;
  frames_seen_ = 0;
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
