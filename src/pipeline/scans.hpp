// Passes over a block's samples before and after they are filtered.
#pragma once

#include <cstdint>
#include <span>

#include "base/aligned_buffer.hpp"
#include "base/thread_pool.hpp"
#include "firth/view.hpp"

namespace firth::pipeline {

/// int16 `samples` as float32 in `memory`, with NaN for each that equals `missing`.
[[nodiscard]] ConstView missing_as_nan(ConstView samples, std::int16_t missing,
                                       AlignedBuffer& memory);

/// Adds the NaNs and infinities of each channel to `counts`, and returns whether there were any.
bool count_not_finite(ConstView samples, std::span<std::uint64_t> counts, ThreadPool& pool);

}  // namespace firth::pipeline
