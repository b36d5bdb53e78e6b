#pragma once

#include <cstddef>
#include <exception>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ml/model/worker.hpp"
#include "schedule/planner.hpp"
#include "schedule/shift.hpp"

namespace firth::ml {

/// The devices that run one model's batches, as schedule::Planner decides. With "auto" that is the
/// CPU, joined by any GPU that should end the work sooner once a thread has opened it.
class Team {
 public:
  /// `in_turns` is for tests: every OpenCL device is recruited at once, and each works in turn.
  Team(Network& network, const Placement& placement, bool in_turns = false);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Waits for a GPU that is opening, since a driver cannot be interrupted.
  ~Team();

  /// A device that fails is dropped, with a warning, unless that would leave none.
  [[nodiscard]] std::vector<Array> run(std::span<const ArrayView> inputs);

  [[nodiscard]] std::string devices() const { return planner_.devices(); }
  [[nodiscard]] Explanation explain() { return planner_.explain(); }
  [[nodiscard]] std::span<const std::string> warnings() const noexcept { return warnings_; }

 private:
  struct Recruit {
    schedule::Target target;
    std::unique_ptr<Worker> worker;
    std::exception_ptr fault;
    double open_seconds = 0;
    double compile_seconds = 0;
  };

  [[nodiscard]] Recruit open(const schedule::Target& target, const Batch* warm_up) const;
  [[nodiscard]] std::vector<Recruit> open_gpus(const Batch& batch) const;
  void admit(Recruit recruit);
  void dismiss(std::size_t member, const std::exception_ptr& fault);
  void recruit(const Batch& batch, const schedule::Work& work);
  void abandon_recruits_after_fork() noexcept;
  void share_out(const Batch& batch, const schedule::Work& whole);
  [[nodiscard]] bool try_alone(schedule::Seat seat, const Batch& batch, schedule::UnitRange range,
                               const schedule::Work& work);
  [[nodiscard]] bool try_together(const schedule::Plan& plan, const Batch& batch,
                                  schedule::UnitRange range, const schedule::Work& work);

  Network* network_;
  schedule::Roster roster_;
  bool in_turns_;
  schedule::Planner planner_;
  schedule::Shift shift_;
  std::vector<std::unique_ptr<Worker>> workers_;  // The planner's members. Null if dropped.
  std::vector<std::string> warnings_;
  std::unique_ptr<std::future<std::vector<Recruit>>> recruits_;
  bool recruits_precede_fork_ = false;
};

}  // namespace firth::ml
