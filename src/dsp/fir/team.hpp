// The devices that work on one stream.
//
// The stream's state is the history of one Engine, at *home*: on the device if only one is allowed,
// and otherwise on the host, where no device's failure can take it. Other devices get work in two
// ways. A large block is a tile, which is divided among them and brings along the history that each
// part needs. Small blocks go whole to a *follower*, an Engine whose history is a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsp/fir/backlog.hpp"
#include "dsp/fir/engine.hpp"
#include "schedule/crew.hpp"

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

  /// These four are as in Engine. If one throws, the Team is good only for destroying.
  void process(const Samples& block, const Samples& out);
  void finish(const Samples& out);
  void restart();
  void resume(std::uint64_t position, std::span<const double> history);

  /// And so are these.
  [[nodiscard]] Samples hold(const Samples& block) { return home_->hold(block); }
  [[nodiscard]] std::vector<double> read_history();
  [[nodiscard]] std::uint64_t position() const noexcept;

  [[nodiscard]] schedule::Crew& crew() noexcept { return crew_; }

  /// Adds to `counts` what has been counted since the last call.
  void collect_counts(std::span<ChannelCounts> counts);

 private:
  struct Member;

  [[nodiscard]] schedule::Opener starter() const;
  [[nodiscard]] schedule::Opener recruiter(const schedule::Work& work, const Samples& in,
                                           const Samples& out) const;
  void rehearse(Member& member, std::uint64_t start, const Samples& in, const Samples& out) const;
  [[nodiscard]] std::unique_ptr<Engine> make_engine(Backend& backend) const;
  [[nodiscard]] Engine& home_in_step();
  [[nodiscard]] schedule::Outlook outlook_after(std::size_t frames) const noexcept;

  template <class Function>
  void share_out(const schedule::Work& work, std::size_t units, const Samples& in,
                 const Samples& out, const Function& function);
  void secure_counts(Member& member);
  void process_small(const Samples& block, const Samples& out);
  void follow(Member& member, const Samples& block, const Samples& out);
  void run(const Tile& tile) override;

  // A thread that is opening a device reads these two, so they outlive the crew.
  TeamSetup setup_;
  Timeline timeline_;

  schedule::Crew crew_;
  std::unique_ptr<Backend> keeper_;  // Home, if the host only keeps the history.
  std::unique_ptr<Engine> home_;
  Backlog backlog_;
  std::uint64_t step_ = 1;  // Counts the changes to the history.
  std::vector<ChannelCounts> counts_;
  std::mutex counts_mutex_;
  std::uint64_t frames_seen_ = 0;
  std::size_t blocks_before_ = 0;  // In this signal, before the block in hand.
};

}  // namespace firth::dsp
