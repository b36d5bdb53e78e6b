#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "schedule/costs.hpp"

namespace firth::schedule {

/// One device as one stream knows it: its costs from the cache, as corrected by the work it has
/// done.
class Account {
 public:
  explicit Account(Profile device) : profile(std::move(device)) {}

  /// Reads the cache, once. What this stream has measured is newer, and is kept.
  void load();

  /// Writes to the cache, unless there is nothing to add to it.
  void save();

  [[nodiscard]] bool is_native() const noexcept { return profile.kind == Profile::Kind::native; }

  /// Whether this stream has timed it alone.
  [[nodiscard]] bool knows(Regime regime) const noexcept;

  /// It is to be timed afresh. Until then its estimates stand.
  void doubt(Regime regime) noexcept;

  [[nodiscard]] Parts predict(const Work& work, std::size_t threads) const noexcept;

  /// As it was last time, or as its kind usually is, whichever is quicker; and whichever is slower.
  [[nodiscard]] double hope(const Work& work, std::size_t threads) const noexcept;
  [[nodiscard]] double fear(const Work& work, std::size_t threads) const noexcept;

  void learn_alone(const Work& work, std::size_t threads, double taken) noexcept;
  void learn_in_company(const Work& work, std::size_t threads, double taken) noexcept;

  /// Devices share the host's memory and cores, so each is slower beside the others than it would
  /// be on as many threads of an idle machine.
  static constexpr double usual_crowding = 1.3;

  Profile profile;
  Costs costs;
  Slowdown in_company{usual_crowding};
  bool failed = false;
  double operations = 0;  ///< That it has done.
  double seconds = 0;     ///< That it has been busy.

 private:
  std::array<Learner, regime_count> learners_{};
  std::array<bool, regime_count> is_taught_{};  // Well enough to be remembered.
  bool is_loaded_ = false;
};

}  // namespace firth::schedule
