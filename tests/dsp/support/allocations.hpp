#pragma once

#include <cstdint>
#include <optional>

namespace firth::test {

/// How often firth and the tests have called operator new, on any thread; a driver's own calls are
/// left out. Empty where the linker cannot count them.
[[nodiscard]] std::optional<std::uint64_t> allocations();

}  // namespace firth::test
