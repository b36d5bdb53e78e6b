#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "schedule/costs.hpp"

namespace firth::schedule {

/// One device as one stream knows it: its costs from the cache, as corrected by the work it has
/// done.
class CostModel {
 public:
  explicit CostModel(Profile device) : profile(std::move(device)) {}

  /// Reads the cache, once. What this stream has measured is newer, and is kept.
  void load();

  /// Writes to the cache, unless there is nothing to add to it.
  void save();

  [[nodiscard]] bool is_cpu() const noexcept { return profile.kind == Profile::Kind::cpu; }

  /// Whether this stream has timed the device by itself on such work.
  [[nodiscard]] bool knows(Regime regime) const noexcept;

  /// Makes knows() false, so that the device is timed again. Until then its estimates stand.
  void invalidate(Regime regime) noexcept;

  [[nodiscard]] Parts predict(const Work& work, std::size_t threads) const noexcept;

  /// The shorter and the longer of two times: the learnt one, and the prior for the device's kind.
  [[nodiscard]] double best_case(const Work& work, std::size_t threads) const noexcept;
  [[nodiscard]] double worst_case(const Work& work, std::size_t threads) const noexcept;

  void learn_alone(const Work& work, std::size_t threads, double taken) noexcept;
  void learn_sharing(const Work& work, std::size_t threads, double taken) noexcept;

  /// Devices share the host's memory and cores, so each is slower beside the others than it would
  /// be on as many threads of an idle machine.
  static constexpr double usual_sharing_slowdown = 1.3;

  Profile profile;
  Costs costs;
  Slowdown when_sharing{usual_sharing_slowdown};
  bool failed = false;
  double operations = 0;  ///< The operations that this device has done.
  double seconds = 0;     ///< How long it has been busy.

 private:
  std::array<Learner, regime_count> learners_{};
  std::array<bool, regime_count> is_worth_saving_{};  // Timed often enough for the cache.
  bool is_loaded_ = false;
};

}  // namespace firth::schedule
