#include "dsp/fir/team.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/os/process.hpp"
#include "dsp/native/native_backend.hpp"
#include "dsp/opencl/opencl_backend.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::dsp {
namespace {

using schedule::Policy;
using schedule::Seat;
using schedule::Stopwatch;
using schedule::UnitRange;
using schedule::Work;

Policy policy_of(const TeamSetup& setup) {
  if (setup.backend.overrides->sharing == Sharing::in_turns) return Policy::in_turns;
  return setup.roster->is_open() ? Policy::quickest : Policy::everyone;
}

double ratio(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
}

}  // namespace

Team::Team(const TeamSetup& setup)
    : setup_(setup),
      planner_(setup.backend.threads, policy_of(setup), setup.roster->is_open()),
      counts_(setup.backend.coding->channels()) {
  const std::vector<schedule::Target> targets =
      setup.roster->targets({.float64 = setup.backend.coding->has_float64()});
  is_shared_ = targets.size() > 1 || setup.roster->is_open();
  if (is_shared_ && targets.front()) keeper_ = native::make_backend(setup.backend);

  // All are admitted before any is dismissed, which is an error only for the last.
  std::vector<std::exception_ptr> faults;
  for (const schedule::Target& target : targets) {
    Recruit opened = open(target);
    faults.push_back(opened.fault);
    admit(std::move(opened));
  }
  for (std::size_t member = 0; member < faults.size(); ++member) {
    if (faults[member]) dismiss(member, faults[member]);
  }
  home_ = make_engine(keeper_ ? *keeper_ : *members_.front().backend);
}

Team::~Team() {
  abandon_devices_after_fork();
  recruiter_.reset();
  home_.reset();
  for (std::size_t member = 1; member < members_.size(); ++member) {
    const Stopwatch clock;
    members_[member].follower.reset();
    members_[member].backend.reset();
    planner_.costs(member).learn_close(clock.seconds());
  }
  try {
    planner_.save();
  } catch (const std::exception&) {
    // What is not saved costs only speed.
  }
}

Recruit Team::open(const schedule::Target& target) const {
  Recruit recruit{target};
  recruit.fault = schedule::device_fault([&] {
    recruit.backend = target ? opencl::make_backend(setup_.backend, *target, *setup_.queue)
                             : native::make_backend(setup_.backend);
  });
  return recruit;
}

std::unique_ptr<Engine> Team::make_engine(Backend& backend) const {
  const FilterBank& bank = *setup_.backend.bank;
  return std::make_unique<Engine>(backend, bank, Timeline(bank.length(), *setup_.options),
                                  setup_.options->pad, setup_.backend.overrides->algorithm);
}

void Team::admit(Recruit recruit) {
  const BackendSetup& setup = setup_.backend;
  planner_.add(schedule::Profile::of(recruit.target,
                                     describe(recruit.target, *setup.overrides, setup.threads)));
  members_.push_back(
      {std::move(recruit.backend), nullptr, std::vector<ChannelCounts>(counts_.size())});
  if (recruit.target && is_shared_) opened_before_fork_ = !os::was_forked();
}

// The stream cannot go on without its home, or with no member at all.
void Team::dismiss(std::size_t member, const std::exception_ptr& fault) {
  if (member == 0 && !keeper_) std::rethrow_exception(fault);
  planner_.drop(member);
  members_[member].follower.reset();
  members_[member].backend.reset();
  if (!planner_.has_members()) std::rethrow_exception(fault);
  setup_.warnings->push_back(schedule::fault_warning(planner_.name(member), fault));
}

// A child has none of the threads of its parent's drivers, so even releasing a device could hang.
void Team::abandon_devices_after_fork() noexcept {
  if (!opened_before_fork_ || !os::was_forked() || keeper_) return;
  opened_before_fork_ = false;
  [[maybe_unused]] const void* abandoned = recruiter_.release();
  planner_.end_recruiting();
  for (std::size_t member = 1; member < members_.size(); ++member) {
    abandoned = members_[member].follower.release();
    abandoned = members_[member].backend.release();
    planner_.drop(member);
  }
}

double Team::frames_to_come() const noexcept {
  const std::uint64_t expected = setup_.options->expected_frames;
  return static_cast<double>(expected - std::min(expected, frames_seen_));
}

// Starts opening GPUs if that should pay, and lets in those that are ready.
void Team::recruit(const Work& next, double times, std::size_t outputs) {
  if (planner_.should_recruit(next, {times, frames_seen_ <= setup_.options->expected_frames})) {
    recruiter_ = std::make_unique<Recruiter>(setup_.backend, outputs);
    opened_before_fork_ = !os::was_forked();
  }
  if (!recruiter_) return;
  while (std::optional<Recruit> ready = recruiter_->take()) {
    const Recruit facts{{}, nullptr, ready->fault, ready->open_seconds, ready->compile_seconds};
    admit(std::move(*ready));
    planner_.costs(members_.size() - 1).learn_start(facts.open_seconds, facts.compile_seconds);
    if (facts.fault) dismiss(members_.size() - 1, facts.fault);
  }
  if (!recruiter_->is_spent()) return;
  recruiter_.reset();
  planner_.end_recruiting();
}

// Has one member do some work by `function(its back end)`. False if it failed and was dismissed.
template <class Function>
bool Team::try_alone(Seat seat, const Work& work, const Function& function) {
  Member& member = members_[seat.member];
  const Stopwatch clock;
  const auto attempt = [&] {
    member.backend->use_threads(seat.threads);
    function(*member.backend);
    // A device that fails later takes its counts with it.
    if (members_.size() > 1) member.backend->collect_counts(member.counts);
  };
  if (const std::exception_ptr fault = schedule::device_fault(std::cref(attempt))) {
    dismiss(seat.member, fault);
    return false;
  }
  if (members_.size() > 1) move_counts(member.counts, counts_);
  planner_.record(seat, work, is_timed_ ? std::optional(clock.seconds()) : std::nullopt);
  return true;
}

void Team::process(const Samples& block, const Samples& out) {
  abandon_devices_after_fork();
  if (block.frames == 0) return;
  frames_seen_ += block.frames;
  is_timed_ = block.buffer == nullptr;
  if (home_->is_small(block)) {
    process_small(block, out);
  } else {
    in_step_.reset();
    home_->process(block, out, *this);
  }
}

void Team::process_small(const Samples& block, const Samples& out) {
  const Work work =
      small_block_work(block, out, setup_.backend.bank->length(), setup_.backend.coding->real);
  recruit(work, 1 + (frames_to_come() / static_cast<double>(block.frames)), out.frames);
  bool is_recorded = false;
  const auto record = [&] {
    if (!std::exchange(is_recorded, true)) home_->record(block);
  };
  for (bool done = false; !done;) {
    const Seat seat = planner_.choose(work, 1).seats.front();
    done = try_alone(seat, work, [&](Backend& backend) {
      if (seat.member == 0 && !keeper_) {
        in_step_.reset();
        record();
        home_->write_recorded(block.frames, out);
        return;
      }
      Engine& follower = follower_in_step(seat.member);
      if (!is_recorded) follower.record(block);
      const auto chores = [&] {
        record();
        backend.collect_counts(members_[seat.member].counts);
      };
      backend.while_waiting(std::cref(chores));
      follower.write_recorded(block.frames, out);
      backend.while_waiting(nullptr);
      record();
    });
  }
}

Engine& Team::follower_in_step(std::size_t member) {
  std::unique_ptr<Engine>& follower = members_[member].follower;
  if (!follower) follower = make_engine(*members_[member].backend);
  if (std::exchange(in_step_, member) != member) follower->catch_up(*home_);
  return *follower;
}

void Team::run(const Tile& tile) {
  const std::size_t decimate = setup_.backend.bank->decimate();
  Samples in = tile.block.frames > 0 ? tile.block : tile.past;
  in.frames = tile.out.frames * decimate;
  const Work whole = tile_work(in, tile.out, tile.taps.count, setup_.backend.coding->real);
  const double tiles_to_come = frames_to_come() / static_cast<double>(in.frames);

  const TileUnits units(tile, decimate);
  for (std::size_t done = 0; done < units.size();) {
    const std::size_t left = units.size() - done;
    const double part_left = ratio(left, units.size());
    recruit(whole.part(part_left), 1 + (tiles_to_come / part_left), tile.out.frames);

    const schedule::Plan& plan = planner_.choose(whole.part(part_left), left);
    const UnitRange range{done, plan.units};
    const Work work = whole.part(ratio(range.count, units.size()));
    const auto convolve = [&](Backend& backend) { backend.convolve(units[range]); };
    if (plan.seats.size() == 1 ? try_alone(plan.seats.front(), work, convolve)
                               : try_together(plan, work, units, range)) {
      done += range.count;
    }
  }
}

// False if every member of the plan failed, and then nothing that they did counts.
bool Team::try_together(const schedule::Plan& plan, const Work& work, const TileUnits& units,
                        UnitRange range) {
  const auto convolve = [&](std::size_t worker, UnitRange part) {
    Member& member = members_[plan.seats[worker].member];
    member.backend->use_threads(plan.seats[worker].threads);
    member.backend->convolve(units[part]);
    member.backend->collect_counts(member.counts);
  };
  const Stopwatch clock;
  shift_.run(range, plan.paces, std::cref(convolve));

  const schedule::Dispatcher& result = shift_.result();
  const bool complete = result.left() == 0;
  if (complete) planner_.record_together(work, clock.seconds());
  for (std::size_t worker = 0; worker < plan.seats.size(); ++worker) {
    const Seat& seat = plan.seats[worker];
    if (complete) {
      move_counts(members_[seat.member].counts, counts_);
      planner_.record(seat, work.part(ratio(result.units_done(worker), range.count)),
                      result.busy_seconds(worker));
    }
    if (shift_.fault(worker)) dismiss(seat.member, shift_.fault(worker));
  }
  return complete;
}

void Team::finish(const Samples& out) {
  abandon_devices_after_fork();
  in_step_.reset();
  is_timed_ = out.buffer == nullptr;
  home_->finish(out, *this);
}

void Team::restart() {
  in_step_.reset();
  frames_seen_ = 0;
  home_->restart();
}

void Team::resume(std::uint64_t position, std::span<const double> history) {
  in_step_.reset();
  home_->resume(position, history);
}

void Team::collect_counts(std::span<ChannelCounts> counts) {
  if (!keeper_) members_.front().backend->collect_counts(counts);
  move_counts(counts_, counts);
}

}  // namespace firth::dsp
