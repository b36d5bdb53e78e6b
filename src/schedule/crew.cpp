#include "schedule/crew.hpp"

#include <utility>

#include "base/os/process.hpp"
#include "opencl/hardware.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::schedule {
namespace {

Policy policy_of(const CrewSetup& setup) {
  if (setup.in_turns) return Policy::in_turns;
  return setup.roster->is_open() ? Policy::quickest : Policy::everyone;
}

std::vector<Device> devices_to_recruit(const CrewSetup& setup) {
  if (setup.in_turns) return devices();
  // Merely listing devices loads every driver, which for one on the CPU means a whole compiler.
  return opencl::may_have_gpu() ? accelerators(setup.needs) : std::vector<Device>{};
}

double fraction_of(const Job& job, std::size_t units) {
  return static_cast<double>(units) / static_cast<double>(job.units);
}

}  // namespace

Crew::Crew(const CrewSetup& setup, const Opener& open)
    : setup_(setup), planner_(setup.roster->threads(), policy_of(setup), setup.roster->is_open()) {
  const std::vector<Target> targets = setup.roster->targets(setup.needs);
  has_cores_ = !targets.front();
  opened_before_fork_ = targets.size() > 1 && !os::was_forked();

  // All are admitted before any is dismissed, which is an error only for the last.
  std::vector<std::exception_ptr> faults;
  for (const Target& target : targets) {
    std::unique_ptr<Member> member;
    faults.push_back(device_fault([&] { member = open(target, [] { return true; }); }));
    admit(target, std::move(member));
  }
  for (std::size_t member = faults.size(); member-- > 0;) {
    if (faults[member]) dismiss(member, faults[member]);
  }
}

Crew::~Crew() {
  abandon_devices_after_fork();
  if (recruiter_) planner_.record_late_opening(recruiter_->stop());
  recruiter_.reset();
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const Stopwatch clock;
    members_[member].reset();
    if (member > 0) planner_.costs(member).learn_close(clock.seconds());
  }
  try {
    planner_.save();
  } catch (const std::exception&) {
    // What is not saved costs only speed.
  }
}

void Crew::admit(const Target& target, std::unique_ptr<Member> member) {
  planner_.add(Profile::of(target, member ? member->name() : target ? name_of(*target) : "cpu"));
  members_.push_back(std::move(member));
}

void Crew::dismiss(std::size_t member, const std::exception_ptr& fault) {
  const bool is_essential = members_[member] && members_[member]->is_essential();
  if (is_essential || planner_.members_left() == 1) std::rethrow_exception(fault);
  planner_.drop(member);
  members_[member].reset();
  setup_.warnings->push_back(fault_warning(planner_.name(member), fault));
}

// A child has none of the threads of its parent's drivers, so even releasing a device could hang.
void Crew::abandon_devices_after_fork() noexcept {
  if (!opened_before_fork_ || !os::was_forked() || !has_cores_ || first() == nullptr) return;
  opened_before_fork_ = false;
  [[maybe_unused]] const void* abandoned = recruiter_.release();
  planner_.end_recruiting();
  for (std::size_t member = 1; member < members_.size(); ++member) {
    abandoned = members_[member].release();
    planner_.drop(member);
  }
}

// Starts opening GPUs if that should pay, and lets in those that are ready.
void Crew::recruit(const Job& job, const Work& rest, Outlook outlook) {
  if (planner_.should_recruit(rest, outlook)) {
    os::watch_for_fork();
    opened_before_fork_ = !os::was_forked();
    recruiter_ =
        std::make_unique<Recruiter>([this] { return devices_to_recruit(setup_); }, job.opener());
  }
  if (!recruiter_) return;
  while (std::optional<Recruit> ready = recruiter_->take()) {
    const std::size_t member = members_.size();
    admit(ready->target, std::move(ready->member));
    planner_.costs(member).learn_open(ready->open_seconds);
    planner_.costs(member).learn_compile(ready->prepare_seconds);
    if (ready->fault) dismiss(member, ready->fault);
  }
  if (!recruiter_->is_spent()) return;
  recruiter_.reset();
  planner_.end_recruiting();
}

void Crew::share_out(const Job& job) {
  abandon_devices_after_fork();
  to_do_.assign(job.units > 0 ? 1 : 0, {0, job.units});
  while (!to_do_.empty()) {
    const UnitRange rest = to_do_.back();
    to_do_.pop_back();
    const double part = fraction_of(job, rest.count);
    recruit(job, job.work.part(part), {job.outlook.more / part, job.outlook.is_all});

    const Plan& plan = planner_.choose(job.work.part(part), rest.count);
    const UnitRange range{rest.first, plan.units};
    if (range.count < rest.count) {
      to_do_.push_back({rest.first + range.count, rest.count - range.count});
    }
    if (plan.seats.size() == 1) {
      run_alone(job, plan.seats.front(), range);
    } else {
      run_together(job, plan, range);
    }
  }
}

void Crew::run_alone(const Job& job, Seat seat, UnitRange range) {
  const Stopwatch clock;
  const auto attempt = [&] { job.run(*members_[seat.member], range, seat.threads); };
  if (const std::exception_ptr fault = device_fault(std::cref(attempt))) {
    dismiss(seat.member, fault);
    to_do_.push_back(range);
    return;
  }
  planner_.record_alone(job.work.part(fraction_of(job, range.count)),
                        job.is_timed ? std::optional(clock.seconds()) : std::nullopt);
}

void Crew::run_together(const Job& job, const Plan& plan, UnitRange range) {
  const auto attempt = [&](std::size_t seat, UnitRange part) {
    job.run(*members_[plan.seats[seat].member], part, plan.seats[seat].threads);
  };
  const Stopwatch clock;
  shift_.run(range, plan.paces, std::cref(attempt));

  const Dispatcher& result = shift_.result();
  planner_.record_together(job.work.part(fraction_of(job, range.count)), result, clock.seconds());
  to_do_.insert(to_do_.end(), result.waiting().begin(), result.waiting().end());
  // Should all have failed, the first seat, which is the quickest, is the one that is kept.
  for (std::size_t seat = plan.seats.size(); seat-- > 0;) {
    if (shift_.fault(seat)) dismiss(plan.seats[seat].member, shift_.fault(seat));
  }
}

}  // namespace firth::schedule
