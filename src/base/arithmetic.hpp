// Integer arithmetic on sizes.
#pragma once

#include <cstddef>

namespace firth {

[[nodiscard]] constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) noexcept {
  return (value / divisor) + (value % divisor == 0 ? 0 : 1);
}

[[nodiscard]] constexpr std::size_t round_up(std::size_t value, std::size_t multiple) noexcept {
  return divide_up(value, multiple) * multiple;
}

[[nodiscard]] constexpr std::size_t round_down(std::size_t value, std::size_t multiple) noexcept {
  return value / multiple * multiple;
}

}  // namespace firth
