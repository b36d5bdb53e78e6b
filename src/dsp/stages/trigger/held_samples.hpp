// Changes of rate for channels that must not be filtered, so that each output is a value of the
// input. Both give ceil(n · up / down) frames, and run on the CPU alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "dsp/chain/stage.hpp"
#include "dsp/stages/trigger/lost_changes.hpp"

namespace firth::dsp {

/// Each output is the input that is nearest in time.
[[nodiscard]] StagePointer make_nearest_stage(std::size_t channels, std::uint64_t up,
                                              std::uint64_t down);

/// Keeps every change of value, as TriggerDecimator does. `sources` has each channel's number in
/// `lost`.
[[nodiscard]] StagePointer make_trigger_stage(std::vector<std::size_t> sources, std::uint64_t up,
                                              std::uint64_t down,
                                              std::shared_ptr<LostChanges> lost);

}  // namespace firth::dsp
