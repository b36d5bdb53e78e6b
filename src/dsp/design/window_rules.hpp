// How MNE and EEGLAB get from cut-offs to taps. Both add up windowed sincs, one for each edge, and
// differ only in the widths and lengths that they choose.
#pragma once

#include <cstddef>
#include <vector>

#include "dsp/design/parts.hpp"

namespace firth::dsp {

struct WindowPlan {
  std::vector<Edge> edges;                ///< One for each cut-off of the part.
  std::vector<std::size_t> edge_lengths;  ///< Odd, and at most `length`.
  std::size_t length = 0;
  Window window = Window::hamming;
};

/// Applies the rules of the part's method, which is mne or eeglab.
[[nodiscard]] WindowPlan plan_window_design(const Part& part, double rate);

[[nodiscard]] std::vector<double> window_taps(const WindowPlan& plan, double rate);

}  // namespace firth::dsp
