// Reading what a Fir has saved, for a Fir or for a Chain that is one filter.
#pragma once

#include <cstddef>
#include <span>

#include "dsp/chain/saved_state.hpp"
#include "dsp/stages/fir/fir_stage.hpp"

namespace firth::dsp {

[[nodiscard]] bool is_fir_state(std::span<const std::byte> state) noexcept;

/// Throws InvalidArgument if `state` is damaged, or is from another filter or other baselines.
[[nodiscard]] SavedState read_fir_state(std::span<const std::byte> state, const FirStage& stage,
                                        Phase phase, std::span<const double> baselines);

}  // namespace firth::dsp
