#include "schedule/planner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace firth::schedule {
namespace {

// A change of plan, or one more device, must promise this part of the time or less.
constexpr double worthwhile = 0.9;

// A device, or a combination, that this stream has not yet timed gets the benefit of the doubt.
constexpr double untried_discount = 0.7;

// No GPU opens this quickly, so a shorter job does not even read the model.
constexpr double least_seconds_to_recruit = 0.25;

// A stream of unknown length is taken to go on for this many times as long as it has so far. More
// would lose more on streams that end while a GPU opens, and less on those that go on.
constexpr double unknown_rest = 1.5;

// A GPU that was slow once, perhaps on other shapes or while it was shared, would never be opened
// again to learn better. So a job that is this many times as long as opening it tries it anyway.
constexpr double starts_for_a_second_look = 4;

// Work is done in slabs while the plan may change. They double while it does not.
constexpr double shortest_slab_seconds = 0.02;
constexpr double longest_slab_seconds = 1;

constexpr std::size_t least_samples_to_save = 2;

std::size_t index_of(Regime regime) {
  return static_cast<std::size_t>(regime);
}

}  // namespace

// What this stream has measured is newer than what the cache has.
void Planner::Member::load() {
  if (std::exchange(loaded, true)) return;
  Costs stored = load_costs(profile);
  for (std::size_t regime = 0; regime < regime_count; ++regime) {
    if (learners[regime].samples() >= least_samples_to_save) {
      stored.factors[regime] = costs.factors[regime];
    }
  }
  costs = stored;
}

bool Planner::Member::knows(Regime regime) const noexcept {
  return learners[index_of(regime)].samples() > 0;
}

Parts Planner::Member::predict(const Work& work, std::size_t threads) const noexcept {
  return profile.prior(work, threads) * costs.factors[index_of(work.regime)];
}

// As it was last time, or as its kind usually is, whichever is quicker.
double Planner::Member::hope(const Work& work, std::size_t threads) const noexcept {
  return std::min(predict(work, threads).total(), profile.prior(work, threads).total());
}

Planner::Planner(std::size_t threads, Policy policy, bool may_recruit)
    : threads_(threads),
      policy_(policy),
      recruiting_(may_recruit ? Recruiting::too_short : Recruiting::over),
      slab_seconds_(shortest_slab_seconds) {}

void Planner::add(Profile profile) {
  members_.push_back({std::move(profile)});
  if (members_.size() > 1) members_.back().load();
  for (Plan* plan : {&plan_, &trial_}) {
    plan->seats.reserve(members_.size());
    plan->paces.reserve(members_.size());
  }
  slab_seconds_ = shortest_slab_seconds;
}

const std::string& Planner::name(std::size_t member) const {
  return members_[member].profile.name;
}

std::size_t Planner::members_left() const noexcept {
  return static_cast<std::size_t>(std::ranges::count(members_, false, &Member::failed));
}

// The cores work while the GPU starts, and then it takes over or helps.
double Planner::with_gpu(const Work& work, double native_seconds) {
  unopened_gpu_.load();
  const Costs& costs = unopened_gpu_.costs;
  const bool is_long =
      native_seconds > starts_for_a_second_look * (costs.start_seconds() + costs.close_seconds);
  const double gpu_seconds =
      is_long ? unopened_gpu_.hope(work, threads_) : unopened_gpu_.predict(work, threads_).total();
  const double ratio = gpu_seconds / members_.front().predict(work, threads_).total();
  // Together, each has half of the threads.
  const double together = work.regime == Regime::small_blocks ? 1 : 2 * ratio / (1 + ratio);
  const double after_start = std::max(0.0, native_seconds - costs.start_seconds());
  return costs.start_seconds() + (after_start * std::min({ratio, together, 1.0})) +
         costs.close_seconds;
}

bool Planner::should_recruit(const Work& next, Outlook outlook) {
  if (recruiting_ >= Recruiting::under_way) return false;
  if (policy_ != Policy::in_turns) {
    const Member& native = members_.front();
    double seconds = native.predict(next, threads_).total() * (1 + outlook.more);
    if (!outlook.is_all) seconds = std::max(seconds, unknown_rest * native.seconds);
    if (seconds < least_seconds_to_recruit) return false;

    // A prior is not reason enough: the cores are timed first.
    recruiting_ = native.knows(next.regime) ? Recruiting::declined : Recruiting::watching;
    if (recruiting_ == Recruiting::watching) return false;
    if (with_gpu(next, seconds) > worthwhile * seconds) return false;
  }
  recruiting_ = Recruiting::under_way;
  return true;
}

bool Planner::is_seated(std::size_t member) const noexcept {
  return std::ranges::find(plan_.seats, member, &Seat::member) != plan_.seats.end();
}

// The time that a member would take alone, as the choice sees it.
double Planner::appeal(std::size_t member, const Work& work) const noexcept {
  const Member& candidate = members_[member];
  if (candidate.failed) return std::numeric_limits<double>::infinity();
  if (policy_ == Policy::in_turns) {
    return static_cast<double>((member + turn_) % members_.size());
  }
  if (!candidate.knows(work.regime)) return candidate.hope(work, threads_) * untried_discount;
  const bool is_alone = plan_.seats.size() == 1 && is_seated(member);
  return candidate.predict(work, threads_).total() * (is_alone ? worthwhile : 1);
}

// Shares the threads among a plan's seats, and predicts its times.
void Planner::price(Plan& plan, const Work& work, std::size_t units) const {
  const std::size_t seats = plan.seats.size();
  double rate = 0;
  double launches = 0;
  plan.paces.clear();
  for (std::size_t i = 0; i < seats; ++i) {
    Seat& seat = plan.seats[i];
    seat.threads = std::max<std::size_t>((threads_ + seats - 1 - i) / seats, 1);
    const Parts time = members_[seat.member].predict(work, seat.threads);
    plan.paces.push_back(
        {time.launch, (time.transfer + time.compute) / static_cast<double>(units)});
    rate += 1 / (time.transfer + time.compute);
    launches = std::max(launches, time.launch);
  }
  plan.seconds = (launches + (1 / rate)) * (seats > 1 ? contention_.compute : 1);
}

// Adds members to the plan one at a time, the most useful first, while each is worth it.
void Planner::add_helpers(const Work& work, std::size_t units) {
  const bool everyone = policy_ == Policy::everyone;
  const double discount = contention_learner_.samples() == 0 ? untried_discount : 1;
  while (plan_.seats.size() < (everyone ? units : std::min(units, threads_))) {
    std::optional<std::size_t> best;
    double least = everyone ? std::numeric_limits<double>::infinity() : worthwhile * plan_.seconds;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      if (members_[member].failed || is_seated(member)) continue;
      trial_.seats = plan_.seats;
      trial_.seats.push_back({member});
      price(trial_, work, units);
      if (trial_.seconds * discount >= least) continue;
      best = member;
      least = trial_.seconds * discount;
    }
    if (!best) return;
    plan_.seats.push_back({*best});
    price(plan_, work, units);
  }
}

std::size_t Planner::units_for_now(std::size_t units) {
  if (policy_ == Policy::in_turns) return (units + 1) / 2;
  const bool expects_news =
      recruiting_ == Recruiting::watching || recruiting_ == Recruiting::under_way;
  const bool has_choice = policy_ == Policy::quickest && members_.size() > 1;
  if (!expects_news && !has_choice) return units;

  const double slabs = std::floor(plan_.seconds / slab_seconds_);
  if (slabs < 2) return units;
  const bool is_timed = plan_.seats.size() > 1
                            ? contention_learner_.samples() > 0
                            : members_[plan_.seats.front().member].knows(total_.regime);
  if (!expects_news && is_timed) {
    slab_seconds_ = std::min(2 * slab_seconds_, longest_slab_seconds);
  }
  const auto slab = static_cast<std::size_t>(std::ceil(static_cast<double>(units) / slabs));
  return std::max(slab, plan_.seats.size());
}

const Plan& Planner::choose(const Work& work, std::size_t units) {
  std::size_t best = 0;
  for (std::size_t member = 1; member < members_.size(); ++member) {
    if (appeal(member, work) < appeal(best, work)) best = member;
  }
  ++turn_;
  plan_.seats.assign(1, {best});
  price(plan_, work, units);
  const bool is_trial = policy_ == Policy::quickest && !members_[best].knows(work.regime);
  if (policy_ != Policy::in_turns && !is_trial) add_helpers(work, units);
  plan_.units = units_for_now(units);
  return plan_;
}

void Planner::record(const Seat& seat, const Work& work, std::optional<double> seconds) {
  Member& member = members_[seat.member];
  member.operations += work.operations;
  member.seconds += seconds.value_or(0);
  if (seconds && plan_.seats.size() == 1) {
    const std::size_t regime = index_of(work.regime);
    member.learners[regime].observe(member.profile.prior(work, seat.threads), *seconds,
                                    member.costs.factors[regime]);
  }
  if (work.operations >= largest_operations_) total_.regime = work.regime;
  largest_operations_ = std::max(largest_operations_, work.operations);
  total_ = {total_.regime, total_.calls + work.calls, total_.operations + work.operations,
            total_.host_bytes + work.host_bytes};
}

void Planner::record_together(const Work& work, double seconds) {
  trial_.seats = plan_.seats;
  price(trial_, work, 1);
  contention_learner_.observe({.compute = trial_.seconds / contention_.compute}, seconds,
                              contention_);
}

void Planner::save() {
  bool is_first_gpu = true;
  for (Member& member : members_) {
    const bool is_native = member.profile.kind == Profile::Kind::native;
    const auto is_taught = [](const Learner& l) { return l.samples() >= least_samples_to_save; };
    if (member.failed || (is_native && std::ranges::none_of(member.learners, is_taught))) continue;
    member.load();
    ++member.costs.runs;
    save_costs(member.profile, member.costs);
    if (member.profile.kind == Profile::Kind::gpu && std::exchange(is_first_gpu, false)) {
      save_costs(unopened_gpu_.profile, member.costs);
    }
  }
}

}  // namespace firth::schedule
