// A planner that makes every seam between devices show.
#pragma once

#include <memory>
#include <vector>

#include "schedule/scheduler.hpp"

namespace firth::test {

/// Devices take turns, block by block and within large ones, whatever they cost. "auto" opens every
/// OpenCL device at once, in the background.
class TakingTurns final : public schedule::Planner {
 public:
  TakingTurns(std::size_t threads, schedule::Policy policy, bool may_open_gpus)
      : Planner(threads, policy, may_open_gpus), may_open_(may_open_gpus) {}

  bool should_open_gpus(const schedule::Work& /*next*/, schedule::Outlook /*outlook*/) override {
    return std::exchange(may_open_, false);
  }

  [[nodiscard]] opencl::TrustedDevices devices_to_open(
      schedule::Needs /*needs*/, const std::function<bool()>& /*is_wanted*/) const override {
    return {firth::devices()};
  }

  const schedule::Assignment& choose(const schedule::Work& work, std::size_t units) override {
    turn_ = (turn_ + 1) % executors();
    while (has_failed(turn_)) turn_ = (turn_ + 1) % executors();
    return assign_to(turn_, work, (units + 1) / 2);
  }

 private:
  bool may_open_;
  std::size_t turn_ = 0;
};

inline std::unique_ptr<schedule::Planner> taking_turns(std::size_t threads, schedule::Policy policy,
                                                       bool may_open_gpus) {
  return std::make_unique<TakingTurns>(threads, policy, may_open_gpus);
}

}  // namespace firth::test
