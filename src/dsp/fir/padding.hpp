#pragma once

#include <cstddef>
#include <cstdint>

#include "base/aligned_buffer.hpp"
#include "dsp/backend.hpp"
#include "firth/fir.hpp"

namespace firth::dsp {

enum class End : std::uint8_t { start, finish };

/// Rows in host memory that hold the `frames` frames beyond one end of a signal, oldest first.
///
/// `signal` is that end: rows in the back end's memory, `frames` + 1 long unless the whole signal
/// is shorter, and not empty. `memory` is reused from call to call, and owns the result.
[[nodiscard]] Samples make_padding(Backend& backend, const Samples& signal, End end, Pad pad,
                                   std::size_t frames, AlignedBuffer& memory);

}  // namespace firth::dsp
