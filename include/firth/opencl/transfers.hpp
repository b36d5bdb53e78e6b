#pragma once

#include <cstdint>

namespace firth {

/// Copies between the host and any device. Those of coefficients count too.
struct Transfers {
  std::uint64_t uploads = 0;
  std::uint64_t downloads = 0;
};

/// All that this process has made.
[[nodiscard]] Transfers transfers() noexcept;

}  // namespace firth
