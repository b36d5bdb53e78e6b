#pragma once

#include <cstddef>
#include <span>

namespace firth::schedule {

/// Copies to `merged` each element in which `after` differs from `before`. All three are equally
/// long. Stops, and returns false, at an element that `merged` already has another change of.
[[nodiscard]] bool merge_changes(const std::byte* before, std::span<const std::byte> after,
                                 std::size_t element_bytes, std::byte* merged) noexcept;

}  // namespace firth::schedule
