// What the operating system says about this process and the machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace firth::os {

/// The cores that this process may use, by its affinity and its container's quota: at least 1.
[[nodiscard]] std::size_t usable_cores();

/// The bytes that this process can still take without swapping or passing its container's limit.
[[nodiscard]] std::uint64_t available_memory();

/// Asks for huge pages wherever this memory spans whole ones. It may be refused.
void prefer_huge_pages(void* memory, std::size_t bytes) noexcept;

/// Differs between a parent and its forked child.
[[nodiscard]] std::uint64_t process_id() noexcept;

/// An environment variable, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> environment(const char* name);

/// Sets a variable that is unset, if it can. No other thread may be running.
void set_environment_default(const char* name, const char* value) noexcept;

}  // namespace firth::os
