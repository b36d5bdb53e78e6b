#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace firth {

/// XXH3, 64 bits. Stored formats hold it, so it never changes. It is not cryptographic.
[[nodiscard]] std::uint64_t hash_bytes(std::span<const std::byte> bytes,
                                       std::uint64_t seed = 0) noexcept;

/// The same for numbers, under a name that keeps one kind of thing apart from another.
template <class Values>
[[nodiscard]] std::uint64_t hash_values(std::string_view name, const Values& values) {
  return hash_bytes(std::as_bytes(std::span(values)), hash_bytes(std::as_bytes(std::span(name))));
}

}  // namespace firth
