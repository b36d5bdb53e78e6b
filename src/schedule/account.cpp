#include "schedule/account.hpp"

#include <algorithm>

namespace firth::schedule {
namespace {

constexpr std::size_t least_samples_to_save = 2;

// The cores warm up in some milliseconds, so a first call this long is a fair sample of them.
constexpr double long_call_seconds = 0.06;

}  // namespace

void Account::load() {
  if (std::exchange(is_loaded_, true)) return;
  Costs stored = load_costs(profile);
  for (std::size_t regime = 0; regime < regime_count; ++regime) {
    if (learners_[regime].samples() > 0) stored.factors[regime] = costs.factors[regime];
  }
  costs = stored;
}

// That an OpenCL device has run at all is news, since its kernels are then in the cache.
void Account::save() {
  if (is_native() && std::ranges::count(is_taught_, true) == 0) return;
  load();
  ++costs.runs;
  save_costs(profile, costs);
}

bool Account::knows(Regime regime) const noexcept {
  return learners_[index_of(regime)].samples() > 0;
}

void Account::doubt(Regime regime) noexcept {
  learners_[index_of(regime)] = {};
}

Parts Account::predict(const Work& work, std::size_t threads) const noexcept {
  return profile.prior(work, threads) * costs.factors[index_of(work.regime)];
}

double Account::hope(const Work& work, std::size_t threads) const noexcept {
  return std::min(predict(work, threads).total(), profile.prior(work, threads).total());
}

double Account::fear(const Work& work, std::size_t threads) const noexcept {
  return std::max(predict(work, threads).total(), profile.prior(work, threads).total());
}

void Account::learn_alone(const Work& work, std::size_t threads, double taken) noexcept {
  const std::size_t regime = index_of(work.regime);
  Learner& learner = learners_[regime];
  if (is_native() && taken >= long_call_seconds) learner.skip_warm_up();
  learner.observe(profile.prior(work, threads), taken, costs.factors[regime]);
  if (learner.samples() >= least_samples_to_save) is_taught_[regime] = true;
}

void Account::learn_in_company(const Work& work, std::size_t threads, double taken) noexcept {
  in_company.observe(predict(work, threads).total(), taken);
}

}  // namespace firth::schedule
