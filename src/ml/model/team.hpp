#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ml/model/worker.hpp"
#include "schedule/crew.hpp"

namespace firth::ml {

/// The devices that run one model's batches, as a schedule::Crew of Workers.
class Team {
 public:
  /// `in_turns` is for tests, and is as in schedule::CrewSetup.
  Team(Network& network, const Placement& placement, bool in_turns = false);

  /// A device that fails is dropped, with a warning, unless that would leave none.
  [[nodiscard]] std::vector<Array> run(std::span<const ArrayView> inputs,
                                       const std::function<void()>& while_running = {});

  [[nodiscard]] std::string devices() const { return crew_.devices(); }
  [[nodiscard]] Explanation explain() { return crew_.explain(); }
  [[nodiscard]] std::span<const std::string> warnings() const noexcept { return warnings_; }

 private:
  [[nodiscard]] schedule::Opener opener(const std::optional<Batch>& warm_up) const;
  void share_out(const Batch& batch, const schedule::Work& work);

  Network* network_;
  schedule::Roster roster_;
  std::vector<std::string> warnings_;
  schedule::Crew crew_;
};

}  // namespace firth::ml
