// The devices that work on one stream of jobs: opened, timed, replaced when they fail, and closed.
//
// A Planner decides who does what, a Recruiter opens GPUs in the background, and a Shift runs
// several devices at once. The layer above says only how to open a device and do a range of units.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "schedule/member.hpp"
#include "schedule/planner.hpp"
#include "schedule/recruiter.hpp"
#include "schedule/shift.hpp"

namespace firth::schedule {

/// What these point to outlives the Crew.
struct CrewSetup {
  const Roster* roster;
  Needs needs;
  /// For tests: devices take turns whatever they cost, and "auto" recruits every one at once.
  bool in_turns = false;
  std::vector<std::string>* warnings;  ///< Gets one for each device that is dropped.
};

struct Job {
  Work work;
  std::size_t units = 1;
  Outlook outlook;
  bool is_timed = true;  ///< False for work that is only enqueued.

  /// Does some units on at most `threads` host threads. Calls for different members may overlap.
  /// One that ends in a device_fault() is repeated on another member.
  std::function<void(Member& member, UnitRange range, std::size_t threads)> run;

  /// Asked for when GPUs are to be opened. The Opener runs on another thread and outlives the job.
  std::function<Opener()> opener;
};

class Crew {
 public:
  /// Opens the devices that the roster starts with. Throws if none of them opens.
  Crew(const CrewSetup& setup, const Opener& open);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Waits for a GPU that is opening, closes the devices, and saves what was learnt of them.
  ~Crew();

  /// A member that fails is dropped, with a warning. If it is the last or is essential, it is kept,
  /// and its fault is thrown.
  void share_out(const Job& job);

  /// The member for the roster's first device, unless it has been dropped.
  [[nodiscard]] Member* first() const noexcept { return members_.front().get(); }

  /// The members there have been.
  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }

  /// These are as in Planner.
  [[nodiscard]] std::string devices() const { return planner_.devices(); }
  [[nodiscard]] Explanation explain() { return planner_.explain(); }

 private:
  void admit(const Target& target, std::unique_ptr<Member> member);
  void dismiss(std::size_t member, const std::exception_ptr& fault);
  void abandon_devices_after_fork() noexcept;
  void recruit(const Job& job, const Work& rest, Outlook outlook);
  void run_alone(const Job& job, Seat seat, UnitRange range);
  void run_together(const Job& job, const Plan& plan, UnitRange range);

  CrewSetup setup_;
  Planner planner_;
  std::vector<std::unique_ptr<Member>> members_;  // As the planner numbers them. Null if dropped.
  std::vector<UnitRange> to_do_;                  // Of the job in hand. Taken from the last.
  Shift shift_;
  std::unique_ptr<Recruiter> recruiter_;
  bool has_cores_ = false;  // The first member is the native back end.
  bool opened_before_fork_ = false;
};

}  // namespace firth::schedule
