#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace firth {

/// XXH3, 64 bits. Stored formats hold it, so it never changes. It is not cryptographic.
[[nodiscard]] std::uint64_t hash_bytes(std::span<const std::byte> bytes,
                                       std::uint64_t seed = 0) noexcept;

}  // namespace firth
