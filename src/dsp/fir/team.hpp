// The devices that work on one stream.
//
// The stream's state is the history of one Engine, at *home*: on the device if only one is allowed,
// and otherwise on the host, where no device's failure can take it. Other devices get work in two
// ways. A large block is a tile, which is divided among them and brings along the history that each
// part needs. Small blocks go whole to a *follower*, an Engine whose history is a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsp/fir/engine.hpp"
#include "dsp/fir/recruiter.hpp"
#include "dsp/fir/workload.hpp"
#include "schedule/planner.hpp"
#include "schedule/shift.hpp"

namespace firth::dsp {

/// What a Team is made from. It outlives the Team, which adds to the warnings.
struct TeamSetup {
  BackendSetup backend;
  const FirOptions* options;
  const schedule::Roster* roster;
  const std::optional<Queue>* queue;
  std::vector<std::string>* warnings;
};

class Team final : private TileRunner {
 public:
  explicit Team(const TeamSetup& setup);
  ~Team() override;

  /// These four are as in Engine. If one throws, the Team is good only for destroying.
  void process(const Samples& block, const Samples& out);
  void finish(const Samples& out);
  void restart();
  void resume(std::uint64_t position, std::span<const double> history);

  [[nodiscard]] Engine& home() noexcept { return *home_; }
  [[nodiscard]] std::uint64_t position() const noexcept { return home_->position(); }
  [[nodiscard]] schedule::Planner& planner() noexcept { return planner_; }

  /// Adds to `counts` what has been counted since the last call.
  void collect_counts(std::span<ChannelCounts> counts);

 private:
  // The planner knows members by the same numbers.
  struct Member {
    std::unique_ptr<Backend> backend;  // None after a failure.
    std::unique_ptr<Engine> follower;
    std::vector<ChannelCounts> counts;  // Of work that may yet have to be done again.
  };

  [[nodiscard]] Recruit open(const schedule::Target& target) const;
  [[nodiscard]] std::unique_ptr<Engine> make_engine(Backend& backend) const;
  void admit(Recruit recruit);
  void dismiss(std::size_t member, const std::exception_ptr& fault);
  void abandon_devices_after_fork() noexcept;
  void recruit(const schedule::Work& next, double times, std::size_t outputs);
  [[nodiscard]] double frames_to_come() const noexcept;

  template <class Function>
  [[nodiscard]] bool try_alone(schedule::Seat seat, const schedule::Work& work,
                               const Function& function);
  void process_small(const Samples& block, const Samples& out);
  [[nodiscard]] Engine& follower_in_step(std::size_t member);
  void run(const Tile& tile) override;
  [[nodiscard]] bool try_together(const schedule::Plan& plan, const schedule::Work& work,
                                  const TileUnits& units, schedule::UnitRange range);

  TeamSetup setup_;
  schedule::Planner planner_;
  bool is_shared_ = false;           // Whether it has, or may come to have, several members.
  std::unique_ptr<Backend> keeper_;  // Home, if the host only keeps the history.
  std::vector<Member> members_;
  std::unique_ptr<Engine> home_;
  std::optional<std::size_t> in_step_;  // The member whose follower has the latest history.
  std::vector<ChannelCounts> counts_;
  schedule::Shift shift_;
  std::unique_ptr<Recruiter> recruiter_;
  std::uint64_t frames_seen_ = 0;
  bool is_timed_ = true;  // False for blocks on the device, whose work is only enqueued.
  bool opened_before_fork_ = false;
};

}  // namespace firth::dsp
