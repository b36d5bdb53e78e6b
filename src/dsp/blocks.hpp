// Checks on the blocks that callers hand to a stage. Each failure is an InvalidArgument.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "dsp/samples.hpp"
#include "firth/device_view.hpp"
#include "firth/opencl/queue.hpp"

namespace firth::dsp {

/// The result points into `view`.
[[nodiscard]] Samples samples_of(const DeviceView& view) noexcept;

/// Requires `channels` channels and at least `frames` frames, all of them in usable memory: the
/// host's, or that of the stage's `queue`. `role` is "input" or "output".
void check_block(const Samples& block, std::string_view role, std::size_t channels,
                 std::size_t frames, const std::optional<Queue>& queue);

/// The same, and that it has a place for each sample.
void check_output(const Samples& block, std::size_t channels, std::size_t frames,
                  const std::optional<Queue>& queue);

/// Whether the stretches from the lowest sample of each to its highest meet. Both are in host
/// memory, or both in buffers.
[[nodiscard]] bool may_overlap(const Samples& a, const Samples& b) noexcept;

}  // namespace firth::dsp
