#include "ml/model/team.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/os/process.hpp"
#include "firth/error.hpp"
#include "opencl/hardware.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::ml {
namespace {

schedule::Policy policy_for(const schedule::Roster& roster, bool in_turns) {
  if (in_turns) return schedule::Policy::in_turns;
  return roster.is_open() ? schedule::Policy::quickest : schedule::Policy::everyone;
}

double fraction(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

Array array_of(const Shape& shape) {
  double bytes = sizeof(float);
  for (const std::size_t length : shape) bytes *= static_cast<double>(length);
  require_memory(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)), "a model's output");
  return {shape, std::vector<float>(product_of(shape))};
}

}  // namespace

Team::Team(Network& network, const Placement& placement, bool in_turns)
    : network_(&network),
      roster_(placement),
      in_turns_(in_turns),
      planner_(roster_.threads(), policy_for(roster_, in_turns), roster_.is_open()) {
  std::vector<std::exception_ptr> faults;
  for (const schedule::Target& target : roster_.targets({})) {
    Recruit opened = open(target, nullptr);
    faults.push_back(opened.fault);
    admit(std::move(opened));
  }
  for (std::size_t member = 0; member < faults.size(); ++member) {
    if (faults[member]) dismiss(member, faults[member]);
  }
}

Team::~Team() {
  abandon_recruits_after_fork();
  recruits_.reset();
  for (std::size_t member = 1; member < workers_.size(); ++member) {
    const schedule::Stopwatch clock;
    workers_[member].reset();
    planner_.costs(member).learn_close(clock.seconds());
  }
  try {
    planner_.save();
  } catch (const std::exception&) {
    // What is not saved costs only speed.
  }
}

Team::Recruit Team::open(const schedule::Target& target, const Batch* warm_up) const {
  Recruit recruit{target};
  recruit.fault = schedule::device_fault([&] {
    const schedule::Stopwatch clock;
    recruit.worker = std::make_unique<Worker>(*network_, target, roster_.threads());
    recruit.open_seconds = clock.seconds();
    if (warm_up != nullptr) recruit.worker->warm_up(*warm_up);
    recruit.compile_seconds = clock.seconds() - recruit.open_seconds;
  });
  return recruit;
}

// On a thread of its own.
std::vector<Team::Recruit> Team::open_gpus(const Batch& batch) const {
  std::vector<Recruit> recruits;
  // Merely listing devices loads every driver, which for one on the CPU means a whole compiler.
  if (!in_turns_ && !firth::opencl::may_have_gpu()) return recruits;
  try {
    const schedule::Stopwatch clock;
    const std::vector<Device> found = in_turns_ ? firth::devices() : schedule::accelerators({});
    const double listing_seconds = clock.seconds();
    for (const Device& device : found) {
      recruits.push_back(open(device, &batch));
      recruits.back().open_seconds += listing_seconds;
    }
  } catch (const Error&) {
    // The work goes on as on a machine that has no more devices.
  }
  return recruits;
}

void Team::admit(Recruit recruit) {
  const std::string name =
      recruit.target   ? fmt::format("{} ({})", recruit.target->name(), recruit.target->id())
      : recruit.worker ? recruit.worker->name()
                       : "cpu";
  planner_.add(schedule::Profile::of(recruit.target, name));
  workers_.push_back(std::move(recruit.worker));
}

void Team::dismiss(std::size_t member, const std::exception_ptr& fault) {
  const auto others = std::count_if(workers_.begin(), workers_.end(), [&](const auto& worker) {
    return worker && worker != workers_[member];
  });
  if (others == 0) std::rethrow_exception(fault);
  planner_.drop(member);
  workers_[member].reset();
  warnings_.push_back(schedule::fault_warning(planner_.name(member), fault));
}

// A child has none of its parent's threads, and would wait for ever.
void Team::abandon_recruits_after_fork() noexcept {
  if (!recruits_ || !recruits_precede_fork_ || !os::was_forked()) return;
  [[maybe_unused]] const void* abandoned = recruits_.release();
  planner_.end_recruiting();
}

// Starts opening GPUs if that should pay, and lets them in when they are ready.
void Team::recruit(const Batch& batch, const schedule::Work& work) {
  if (planner_.should_recruit(work, {})) {
    os::watch_for_fork();
    recruits_precede_fork_ = !os::was_forked();
    const Batch outline{.shapes = batch.shapes, .units = batch.units, .peak = batch.peak};
    try {
      recruits_ = std::make_unique<std::future<std::vector<Recruit>>>(
          std::async(std::launch::async, [this, outline] { return open_gpus(outline); }));
    } catch (const std::system_error&) {
      planner_.end_recruiting();  // A limit on threads costs speed only.
    }
  }
  abandon_recruits_after_fork();
  if (!recruits_) return;
  if (!in_turns_ && recruits_->wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  planner_.end_recruiting();
  for (Recruit& ready : std::exchange(recruits_, nullptr)->get()) {
    const Recruit facts{{}, nullptr, ready.fault, ready.open_seconds, ready.compile_seconds};
    admit(std::move(ready));
    planner_.costs(workers_.size() - 1).learn_start(facts.open_seconds, facts.compile_seconds);
    if (facts.fault) dismiss(workers_.size() - 1, facts.fault);
  }
}

bool Team::try_alone(schedule::Seat seat, const Batch& batch, schedule::UnitRange range,
                     const schedule::Work& work) {
  const schedule::Stopwatch clock;
  const auto attempt = [&] { workers_[seat.member]->run(batch, range, seat.threads); };
  if (const std::exception_ptr fault = schedule::device_fault(std::cref(attempt))) {
    dismiss(seat.member, fault);
    return false;
  }
  planner_.record(seat, work, clock.seconds());
  return true;
}

bool Team::try_together(const schedule::Plan& plan, const Batch& batch, schedule::UnitRange range,
                        const schedule::Work& work) {
  const schedule::Stopwatch clock;
  shift_.run(range, plan.paces, [&](std::size_t seat, schedule::UnitRange part) {
    workers_[plan.seats[seat].member]->run(batch, part, plan.seats[seat].threads);
  });
  const schedule::Dispatcher& result = shift_.result();
  const bool is_complete = result.left() == 0;
  if (is_complete) planner_.record_together(work, clock.seconds());
  // Should all have failed, the likeliest to be quickest is the one that is kept.
  for (std::size_t seat = plan.seats.size(); seat-- > 0;) {
    if (is_complete) {
      planner_.record(plan.seats[seat], work.part(fraction(result.units_done(seat), range.count)),
                      result.busy_seconds(seat));
    }
    if (shift_.fault(seat)) dismiss(plan.seats[seat].member, shift_.fault(seat));
  }
  return is_complete;
}

void Team::share_out(const Batch& batch, const schedule::Work& whole) {
  for (std::size_t done = 0; done < batch.units;) {
    const schedule::Work rest = whole.part(fraction(batch.units - done, batch.units));
    recruit(batch, rest);
    const schedule::Plan& plan = planner_.choose(rest, batch.units - done);
    const schedule::UnitRange range{done, plan.units};
    const schedule::Work work = whole.part(fraction(range.count, batch.units));
    if (plan.seats.size() == 1 ? try_alone(plan.seats.front(), batch, range, work)
                               : try_together(plan, batch, range, work)) {
      done += range.count;
    }
  }
}

std::vector<Array> Team::run(std::span<const ArrayView> inputs) {
  Batch batch{.inputs = inputs};
  for (const ArrayView& input : inputs) {
    check_values(input);
    batch.shapes.push_back(input.shape);
  }
  network_->check(batch.shapes);

  std::vector<Array> outputs;
  const bool has_several = !inputs.empty() && !inputs[0].shape.empty() && inputs[0].shape[0] > 1;
  if (const auto cost = has_several ? network_->sample_cost(batch.shapes) : std::nullopt) {
    batch.units = inputs[0].shape[0];
    batch.operations = cost->operations;
    batch.peak = cost->peak;
    for (const Shape& shape : with_batch(cost->outputs, batch.units))
      outputs.push_back(array_of(shape));
  } else {
    const std::shared_ptr<const Plan> plan = network_->plan(batch.shapes);
    batch.operations = plan->operations;
    batch.peak = plan->peak;
    for (const Plan::Output& output : plan->outputs) outputs.push_back(array_of(output.shape));
  }
  batch.outputs = outputs;

  std::size_t values = 0;
  for (const ArrayView& input : inputs) values += input.values.size();
  for (const Array& output : outputs) values += output.values.size();
  share_out(batch, {schedule::Regime::network, 1,
                    1 + (batch.operations * static_cast<double>(batch.units)),
                    static_cast<double>(values * sizeof(float))});
  return outputs;
}

}  // namespace firth::ml
