// The low-pass of SciPy's resample_poly, taken apart into the phases that make each output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/rates.hpp"

namespace firth::dsp {

/// A larger term of the ratio would need more than `max_taps` taps.
inline constexpr std::uint64_t largest_resampling_term = 200'000;

/// Output m is the sum of `length()` inputs around frame centre(m), times the taps of row m modulo
/// `up`. Each row sums to 1, so that an offset leaves no ripple.
struct Polyphase {
  explicit Polyphase(Ratio its_ratio);

  [[nodiscard]] std::size_t length() const noexcept { return (2 * reach) + 1; }

  /// The last input that is not later than an output.
  [[nodiscard]] std::uint64_t centre(std::uint64_t output) const noexcept {
    return output * ratio.down / ratio.up;
  }

  Ratio ratio;
  std::size_t reach;         ///< The inputs on each side of the centre: 10 or more.
  std::vector<double> taps;  ///< Row by row, each from the tap of its oldest input on.
};

}  // namespace firth::dsp
