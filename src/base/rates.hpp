// Comparing rates, and changing them exactly.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>

#include "base/arithmetic.hpp"

namespace firth {

/// Whether two rates differ by no more than a measured one does from its nominal one.
[[nodiscard]] inline bool is_same_rate(double a, double b) noexcept {
  return std::abs((a / b) - 1) <= 1e-3;
}

/// A fraction in its lowest terms.
struct Ratio {
  std::uint64_t up = 1;
  std::uint64_t down = 1;

  [[nodiscard]] double value() const noexcept {
    return static_cast<double>(up) / static_cast<double>(down);
  }

  /// This many times `count`, rounded down or up.
  [[nodiscard]] std::uint64_t floor_of(std::uint64_t count) const noexcept {
    return count * up / down;
  }
  [[nodiscard]] std::uint64_t ceiling_of(std::uint64_t count) const noexcept {
    return divide_up(count * up, down);
  }

  [[nodiscard]] friend Ratio operator*(Ratio a, Ratio b) noexcept {
    const std::uint64_t common = std::gcd(a.up * b.up, a.down * b.down);
    return {a.up * b.up / common, a.down * b.down / common};
  }

  friend bool operator==(Ratio, Ratio) = default;
};

}  // namespace firth
