// Stages that are made of stages. With these two, any chain is one Stage.
#pragma once

#include <cstddef>
#include <vector>

#include "dsp/chain/stage.hpp"

namespace firth::dsp {

/// Runs `stages` one after another, and as one where neighbours can be joined. Each has the input
/// channels that the one before has as its output. There is at least one.
[[nodiscard]] StagePointer in_series(const std::vector<StagePointer>& stages);

/// A stage for some of a stream's channels.
struct Branch {
  StagePointer stage;
  std::vector<std::size_t> inputs;   ///< The stream's channel for each of the stage's inputs.
  std::vector<std::size_t> outputs;  ///< Likewise for its outputs.
};

/// Runs branches side by side, and holds back the results of each until the others have caught up.
/// They have one output rate, and between them fill each output channel once.
[[nodiscard]] StagePointer in_parallel(std::vector<Branch> branches, std::size_t in_channels);

}  // namespace firth::dsp
