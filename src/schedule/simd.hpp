// Choosing among the instruction sets that Highway has compiled a function for.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace firth::schedule {

/// The instruction sets that this build has and this CPU runs, best first.
[[nodiscard]] std::vector<std::string> simd_targets();

/// Where the table of any HWY_EXPORT has one of simd_targets(), or the best if `target` is empty.
[[nodiscard]] std::size_t dispatch_index(std::string_view target);

}  // namespace firth::schedule
