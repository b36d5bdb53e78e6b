// A job's random input and taps, and the check of its output. None of it uses the engine.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fir/job.hpp"

namespace firth::bench {

[[nodiscard]] std::size_t input_bytes(const Job& job);
[[nodiscard]] std::size_t output_bytes(const Job& job);
[[nodiscard]] View input_view(const Job& job, void* data);
[[nodiscard]] View output_view(const Job& job, void* data);

/// Random taps, small enough that integer output never saturates.
[[nodiscard]] Taps random_taps(const Job& job);

/// Fills a dense view with white noise.
void fill_with_noise(View input);

/// Fills a dense view with a value that no right result has.
void poison(View output);

/// Compares one pass's output with a float64 direct sum, at its corners and at random places. The
/// error is relative L2, or for integers the largest in counts. It is infinite if any poison is
/// left anywhere, or if `output` has the wrong number of frames.
///
/// The stream is `input` over and over, of which `earlier_passes` came before this one.
[[nodiscard]] Accuracy check_output(const Job& job, const Taps& taps, ConstView input,
                                    ConstView output, std::size_t earlier_passes);

}  // namespace firth::bench
