// What Linux lets this process have, through its control groups (version 1 or 2) and those above
// them. `root` holds proc/ and sys/. Where nothing says, a limit is the largest number there is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace firth::os {

/// The CPU time that the process may use, in cores, rounded up.
[[nodiscard]] std::size_t core_quota(const std::filesystem::path& root);

/// The bytes that it can still take, without swapping or being killed.
[[nodiscard]] std::uint64_t memory_left(const std::filesystem::path& root);

}  // namespace firth::os
