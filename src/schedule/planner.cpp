#include "schedule/planner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace firth::schedule {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

// A change of plan, or one more device, must promise this part of the time or less.
constexpr double worthwhile = 0.9;

// Opening a GPU cannot be taken back and rests on older measurements. So it must promise to save
// this part of the job, and besides this part of what opening and closing it cost.
constexpr double least_saving_of_job = 0.05;
constexpr double least_saving_of_start = 0.15;

// A device, or a combination, that this stream has not yet timed gets the benefit of the doubt.
constexpr double untried_discount = 0.7;

// Combinations that fail can fail badly, which a stream hardly feels once it is this old.
constexpr double age_to_experiment = 1;

// A job that looks shorter than the first does not even read the model, and no GPU opens as quickly
// as the second.
constexpr double least_seconds_to_look = 0.03;
constexpr double least_seconds_to_recruit = 0.25;

// Until they have been timed, the cores may be this many times as quick as they are thought to be.
constexpr double untimed_margin = 2;

// A stream of unknown length is taken to go on for this many times as long as it has so far. More
// would lose more on streams that end while a GPU opens, and less on those that go on.
constexpr double unknown_rest = 2;

// A lone job is often all there is, but what comes in two mostly comes in many.
constexpr double jobs_after_a_second = 8;

// With this many threads, one is left to the driver while it opens a GPU.
constexpr std::size_t threads_to_spare_one = 8;

// A GPU that was slow once, perhaps on other shapes or while it was shared, would never be opened
// again to learn better. So a job that is this many times as long as opening it tries it anyway.
constexpr double starts_for_a_second_look = 3;

// Work is done in slabs while the plan may change. They are parts of the time so far: a small one
// for a trial, and a large one for a plan that has been timed.
constexpr double shortest_slab_seconds = 0.02;
constexpr double longest_slab_seconds = 1;
constexpr double trial_slab = 1.0 / 64;
constexpr double settled_slab = 1.0 / 2;

// A device that takes a part of a job fills and drains its pipeline, or wakes and joins its
// threads.
constexpr double seconds_to_begin_a_range = 1e-3;
constexpr double most_spent_beginning = 1.0 / 32;

}  // namespace

Outlook Outlook::unknown(std::size_t jobs_before) noexcept {
  return {jobs_before > 0 ? jobs_after_a_second : 0, false};
}

Planner::Planner(std::size_t threads, Policy policy, bool may_recruit)
    : threads_(threads),
      policy_(policy),
      recruiting_(may_recruit ? Recruiting::too_short : Recruiting::over) {}

void Planner::add(Profile profile) {
  members_.emplace_back(std::move(profile));
  if (members_.size() > 1) members_.back().load();
  for (Plan* plan : {&plan_, &trial_}) {
    plan->seats.reserve(members_.size() + 1);
    plan->paces.reserve(members_.size() + 1);
  }
  next_review_ = 2 * std::max(clock_, least_seconds_to_recruit);
}

const std::string& Planner::name(std::size_t member) const {
  return members_[member].profile.name;
}

std::size_t Planner::members_left() const noexcept {
  return static_cast<std::size_t>(std::ranges::count(members_, false, &Account::failed));
}

const Account& Planner::account(std::size_t member) const noexcept {
  return member == unopened ? unopened_gpu_ : members_[member];
}

bool Planner::is_seated(std::size_t member) const noexcept {
  return std::ranges::find(plan_.seats, member, &Seat::member) != plan_.seats.end();
}

// What the cores would take for the rest of the stream, given what they take for the next work.
double Planner::seconds_to_come(double next_seconds, Outlook outlook) const noexcept {
  const double known = next_seconds * (1 + outlook.more);
  return outlook.is_all ? known : std::max(known, unknown_rest * clock_);
}

// The time with a GPU, for what would take the cores `native_seconds`, of which `work` would take
// `work_seconds`. They work while it starts, and then it takes over or helps.
double Planner::with_gpu(const Work& work, double work_seconds, double native_seconds) {
  unopened_gpu_.load();
  const Costs& costs = unopened_gpu_.costs;
  const bool is_long =
      native_seconds > starts_for_a_second_look * (costs.start_seconds() + costs.close_seconds);
  double best =
      is_long ? unopened_gpu_.hope(work, threads_) : unopened_gpu_.predict(work, threads_).total();
  if (work.regime != Regime::small_blocks && threads_ > 1) {
    trial_.seats.assign({Seat{0}, Seat{unopened}});
    price(trial_, work, 1);
    best = std::min(best, trial_.seconds);
  }
  const double ratio = std::min(best / work_seconds, 1.0);
  const double after_start = std::max(0.0, native_seconds - costs.start_seconds());
  return costs.start_seconds() + (after_start * ratio) + costs.close_seconds;
}

bool Planner::would_gain_from_gpu(const Work& next, Outlook outlook) {
  Account& native = members_.front();
  if (seconds_to_come(native.predict(next, threads_).total(), outlook) < least_seconds_to_look) {
    return false;
  }
  native.load();
  unopened_gpu_.load();
  const Costs& gpu = unopened_gpu_.costs;

  // A stream that ends just then waits for the compiler, which must no more than double its time.
  if (!outlook.is_all && clock_ < gpu.start_seconds() - gpu.open_seconds) outlook = {0, true};
  const bool is_timed = native.knows(next.regime);
  const double expected = native.predict(next, threads_).total();
  const double longest = is_timed ? expected : native.fear(next, threads_);
  const double shortest = is_timed ? expected : native.hope(next, threads_) / untimed_margin;
  if (seconds_to_come(longest, outlook) < least_seconds_to_recruit) {
    if (recruiting_ == Recruiting::watching) recruiting_ = Recruiting::too_short;
    return false;
  }
  recruiting_ = is_timed ? Recruiting::declined : Recruiting::watching;

  // Cores that turn out quicker leave a GPU both less to do and less of a lead.
  const double seconds = seconds_to_come(shortest, outlook);
  const double margin = (least_saving_of_job * seconds) +
                        (least_saving_of_start * (gpu.start_seconds() + gpu.close_seconds));
  return with_gpu(next, shortest, seconds) + margin <= seconds;
}

bool Planner::should_recruit(const Work& next, Outlook outlook) {
  if (recruiting_ >= Recruiting::under_way) return false;
  if (policy_ != Policy::in_turns && !would_gain_from_gpu(next, outlook)) return false;
  recruiting_ = Recruiting::under_way;
  return true;
}

// The time that a member would take alone, as the choice sees it.
double Planner::appeal(std::size_t member, const Work& work) const noexcept {
  const Account& candidate = members_[member];
  if (candidate.failed) return endless;
  if (policy_ == Policy::in_turns) {
    return static_cast<double>((member + turn_) % members_.size());
  }
  if (!candidate.knows(work.regime)) return candidate.hope(work, threads_) * untried_discount;
  const bool is_alone = plan_.seats.size() == 1 && is_seated(member);
  return candidate.predict(work, threads_).total() * (is_alone ? worthwhile : 1);
}

// One unlucky trial must not keep a device out for good, so each time the stream's age doubles,
// what lost is in doubt again. The cores are not: they were timed for as long as a GPU was opening.
void Planner::review(Regime regime) noexcept {
  next_review_ = 2 * clock_;
  for (std::size_t member = 0; member < members_.size(); ++member) {
    if (is_seated(member) || members_[member].failed) continue;
    if (!members_[member].is_native()) members_[member].doubt(regime);
    for (Account& each : members_) each.in_company = Slowdown(Account::usual_crowding);
    idling_ = Slowdown();
  }
}

// The other seats have equal shares of the threads that the cores' seat leaves.
void Planner::share_threads(Plan& plan, std::size_t native_threads) const noexcept {
  std::size_t threads = threads_ - native_threads;
  std::size_t seats = plan.seats.size() - (native_threads > 0 ? 1 : 0);
  for (Seat& seat : plan.seats) {
    if (native_threads > 0 && account(seat.member).is_native()) {
      seat.threads = native_threads;
      continue;
    }
    seat.threads = std::max<std::size_t>(threads / seats--, 1);
    threads -= std::min(threads, seat.threads);
  }
}

void Planner::predict(Plan& plan, const Work& work, std::size_t units) const {
  const bool is_shared = plan.seats.size() > 1;
  double rate = 0;
  double launches = 0;
  plan.paces.clear();
  for (const Seat& seat : plan.seats) {
    const Account& member = account(seat.member);
    const Parts time = member.predict(work, seat.threads);
    const double busy =
        (time.transfer + time.compute) * (is_shared ? member.in_company.factor() : 1);
    const double beginning = std::min(seconds_to_begin_a_range, most_spent_beginning * busy);
    const double repeating = time.compute * work.repeated / work.operations;
    plan.paces.push_back({time.launch + beginning + repeating, busy / static_cast<double>(units)});
    rate += 1 / busy;
    launches = std::max(launches, time.launch);
  }
  plan.seconds = (launches + (1 / rate)) * (is_shared ? idling_.factor() : 1);
}

// Gives the seats their threads, and predicts their times. A thread that feeds a GPU adds less the
// more there are, so the cores get those that do more by computing.
void Planner::price(Plan& plan, const Work& work, std::size_t units) const {
  const auto is_native = [&](const Seat& seat) { return account(seat.member).is_native(); };
  const std::size_t others = plan.seats.size() - 1;
  std::size_t best = 0;
  if (others > 0 && std::ranges::any_of(plan.seats, is_native)) {
    double least = endless;
    for (std::size_t native_threads = 1; native_threads + others <= threads_; ++native_threads) {
      share_threads(plan, native_threads);
      predict(plan, work, units);
      if (plan.seconds >= least) break;
      least = plan.seconds;
      best = native_threads;
    }
  }
  share_threads(plan, best);
  predict(plan, work, units);
}

// Adds members to the plan one at a time, the most useful first, while each is worth it.
void Planner::add_helpers(const Work& work, std::size_t units) {
  const bool everyone = policy_ == Policy::everyone;
  const double doubt = clock_ < age_to_experiment ? worthwhile : untried_discount;
  const double discount = idling_.is_known() ? 1 : doubt;
  while (plan_.seats.size() < (everyone ? units : std::min(units, threads_))) {
    std::optional<std::size_t> best;
    double least = everyone ? endless : worthwhile * plan_.seconds;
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

std::size_t Planner::units_for_now(Regime regime, std::size_t units) const {
  if (policy_ == Policy::in_turns) return (units + 1) / 2;
  const bool expects_news =
      recruiting_ == Recruiting::watching || recruiting_ == Recruiting::under_way;
  const bool has_choice = policy_ == Policy::quickest && members_.size() > 1;
  if (!expects_news && !has_choice) return units;

  const bool is_timed = plan_.seats.size() > 1 ? idling_.is_known()
                                               : members_[plan_.seats.front().member].knows(regime);
  const double slab_seconds =
      std::clamp(clock_ * (is_timed && !expects_news ? settled_slab : trial_slab),
                 shortest_slab_seconds, longest_slab_seconds);
  const double slabs = std::floor(plan_.seconds / slab_seconds);
  if (slabs < 2) return units;
  const auto slab = static_cast<std::size_t>(std::ceil(static_cast<double>(units) / slabs));
  return std::max(slab, plan_.seats.size());
}

const Plan& Planner::choose(const Work& work, std::size_t units) {
  if (policy_ == Policy::quickest && clock_ >= next_review_) review(work.regime);
  std::size_t best = 0;
  for (std::size_t member = 1; member < members_.size(); ++member) {
    if (appeal(member, work) < appeal(best, work)) best = member;
  }
  ++turn_;
  plan_.seats.assign(1, {best});
  price(plan_, work, units);
  const bool is_trial = policy_ == Policy::quickest && !members_[best].knows(work.regime);
  if (policy_ != Policy::in_turns && !is_trial) add_helpers(work, units);
  if (recruiting_ == Recruiting::under_way && plan_.seats.front().threads >= threads_to_spare_one) {
    --plan_.seats.front().threads;
  }
  plan_.units = units_for_now(work.regime, units);
  return plan_;
}

void Planner::tally(Account& member, const Work& work, double seconds) noexcept {
  member.operations += work.operations;
  member.seconds += seconds;
  if (work.operations >= largest_operations_) total_.regime = work.regime;
  largest_operations_ = std::max(largest_operations_, work.operations);
  total_ = {total_.regime, total_.calls + work.calls, total_.operations + work.operations,
            total_.host_bytes + work.host_bytes};
}

void Planner::record_alone(const Work& work, std::optional<double> seconds) {
  const Seat& seat = plan_.seats.front();
  tally(members_[seat.member], work, seconds.value_or(0));
  clock_ += seconds.value_or(0);
  if (seconds) members_[seat.member].learn_alone(work, seat.threads, *seconds);
}

void Planner::record_together(const Work& work, const Dispatcher& result, double seconds) {
  const auto units = static_cast<double>(plan_.units);
  double rate = 0;  // Had all been busy throughout, in units a second.
  for (std::size_t i = 0; i < plan_.seats.size(); ++i) {
    Account& member = members_[plan_.seats[i].member];
    const auto done = static_cast<double>(result.units_done(i));
    const double busy = result.busy_seconds(i);
    const bool has_worked = done > 0 && busy > 0;
    if (done > 0) tally(member, work.part(done / units), busy);
    if (has_worked) member.learn_in_company(work.part(done / units), plan_.seats[i].threads, busy);
    rate += has_worked ? done / busy : 1 / plan_.paces[i].per_unit;
  }
  clock_ += seconds;
  if (result.left() == 0) idling_.observe(units / rate, seconds);
}

void Planner::save() {
  const Account* gpu = nullptr;
  for (Account& member : members_) {
    if (member.failed) continue;
    member.save();
    if (gpu == nullptr && member.profile.kind == Profile::Kind::gpu) gpu = &member;
  }
  if (gpu != nullptr) {
    save_costs(unopened_gpu_.profile, gpu->costs);
  } else if (late_opening_seconds_ > unopened_gpu_.costs.open_seconds) {
    unopened_gpu_.costs.learn_open(late_opening_seconds_);
    save_costs(unopened_gpu_.profile, unopened_gpu_.costs);
  }
}

}  // namespace firth::schedule
