#pragma once

#include <cstdint>
#include <memory>

#include "dsp/chain/stage.hpp"

namespace firth::dsp {

/// Runs a stage on the host for an OpenCL executor, as Stage::bind() does if it has no kernels. It
/// is for a stage whose kernels need more than this device has.
[[nodiscard]] std::unique_ptr<BoundStage> bind_on_host(const Stage& stage, const Binding& binding);

/// How many blocks this thread has fetched from a device for such stages.
[[nodiscard]] std::uint64_t trips_to_host() noexcept;

}  // namespace firth::dsp
