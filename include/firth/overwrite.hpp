#pragma once

#include <cstdint>

namespace firth {

/// What to do about an output file that exists.
enum class Overwrite : std::uint8_t { refuse, replace };

}  // namespace firth
