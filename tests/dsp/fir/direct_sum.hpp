// The FIR contract, written out as plainly as it can be. It shares no code with the engine.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "firth/fir.hpp"

namespace firth::test {

/// One channel through one filter, before decimation.
class DirectSum {
 public:
  DirectSum(std::span<const double> taps, std::span<const double> signal, Phase phase, Pad pad);

  /// The output at the position of input frame `frame`, to well within float64's bound.
  [[nodiscard]] double at(std::size_t frame) const;

  /// The RMS of the output if the input is white noise.
  [[nodiscard]] double scale() const { return scale_; }

 private:
  std::span<const double> taps_;
  std::vector<double> padded_;  // Output n is made of the taps_.size() values from padded_[n] on.
  double scale_;
};

}  // namespace firth::test
