// The recursion's inner loop on the CPU, compiled once for each instruction set.
#pragma once

#include <cstddef>

#include "dsp/rows/lookahead.hpp"
#include "schedule/executor.hpp"

namespace firth::dsp::cpu {

/// The lines that a pass asks for as it goes, so that they come from memory while it computes.
struct PacedPrefetch {
  static constexpr std::size_t frames = 8;  ///< It asks for the next lines after this many.

  Upcoming upcoming{};
  std::size_t in_lines = 0;
  std::size_t out_lines = 0;
};

/// A pass over some frames of a panel, whose results take their place.
template <class Real>
struct PanelPass {
  const Real* coefficients;  ///< A Cascade's.
  std::size_t sections;
  Real* state;    ///< A vector for each of its values. It is aligned, as the samples are.
  Real* samples;  ///< The frame to start with.
  std::size_t frames;
  std::ptrdiff_t direction;  ///< 1 or −1.
  PacedPrefetch* prefetch;
};

template <class Real>
using PassKernel = void (*)(const PanelPass<Real>& pass);

/// The kernel for an executor's instruction set.
template <class Real>
[[nodiscard]] PassKernel<Real> select_pass_kernel(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
