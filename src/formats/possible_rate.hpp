#pragma once

namespace firth::formats {

/// Whether a number in a header can be a rate in Hz. NaN cannot.
[[nodiscard]] constexpr bool is_possible_rate(double rate) noexcept {
  return rate > 1e-9 && rate < 1e12;
}

}  // namespace firth::formats
