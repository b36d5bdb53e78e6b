// The inner loop of a covariance, compiled once for each instruction set.
#pragma once

#include <array>
#include <cstddef>

#include "schedule/executor.hpp"

namespace firth::dsp::cpu {

/// Three rows against three keep nine sums in registers, which is enough to hide their latency.
inline constexpr std::size_t dot_rows = 3;

using DotRows = std::array<const double*, dot_rows>;
using DotProducts = std::array<std::array<double, dot_rows>, dot_rows>;

/// Adds the dot product of a[i] and b[j] to totals[i][j].
using DotKernel = void (*)(const DotRows& a, const DotRows& b, std::size_t frames,
                           DotProducts& totals);

[[nodiscard]] DotKernel select_dot_kernel(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
