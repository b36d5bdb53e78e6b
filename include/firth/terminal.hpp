// For the firth command alone, which may use only this folder. It is not installed.
#pragma once

#include <cstdint>

namespace firth::detail {

enum class StandardStream : std::uint8_t { output, error };

/// Whether a person is at the other end, so that a progress bar belongs there and samples do not.
[[nodiscard]] bool is_terminal(StandardStream stream) noexcept;

}  // namespace firth::detail
