#include "schedule/cost_model.hpp"

#include <algorithm>

namespace firth::schedule {
namespace {

constexpr std::size_t least_samples_to_save = 2;

// The cores warm up in some milliseconds, so a first call this long is a fair sample of them.
constexpr double long_call_seconds = 0.06;

}  // namespace

void CostModel::load() {
  if (std::exchange(is_loaded_, true)) return;
  Costs stored = load_costs(profile);
  for (std::size_t regime = 0; regime < regime_count; ++regime) {
    if (learners_[regime].samples() > 0) stored.factors[regime] = costs.factors[regime];
  }
  costs = stored;
}

// An OpenCL device's run is always saved, since it leaves the kernels in the cache.
void CostModel::save() {
  if (is_cpu() && std::ranges::count(is_worth_saving_, true) == 0) return;
  load();
  ++costs.runs;
  save_costs(profile, costs);
}

bool CostModel::knows(Regime regime) const noexcept {
  return learners_[index_of(regime)].samples() > 0;
}

void CostModel::invalidate(Regime regime) noexcept {
  learners_[index_of(regime)] = {};
}

Parts CostModel::predict(const Work& work, std::size_t threads) const noexcept {
  return profile.prior(work, threads) * costs.factors[index_of(work.regime)];
}

double CostModel::best_case(const Work& work, std::size_t threads) const noexcept {
  return std::min(predict(work, threads).total(), profile.prior(work, threads).total());
}

double CostModel::worst_case(const Work& work, std::size_t threads) const noexcept {
  return std::max(predict(work, threads).total(), profile.prior(work, threads).total());
}

void CostModel::learn_alone(const Work& work, std::size_t threads, double taken) noexcept {
  const std::size_t regime = index_of(work.regime);
  Learner& learner = learners_[regime];
  if (is_cpu() && taken >= long_call_seconds) learner.skip_warm_up();
  learner.observe(profile.prior(work, threads), taken, costs.factors[regime]);
  if (learner.samples() >= least_samples_to_save) is_worth_saving_[regime] = true;
}

void CostModel::learn_sharing(const Work& work, std::size_t threads, double taken) noexcept {
  when_sharing.observe(predict(work, threads).total(), taken);
}

}  // namespace firth::schedule
