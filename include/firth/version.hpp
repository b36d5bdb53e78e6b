#pragma once

#include <string_view>

namespace firth {

/// The library's version, as "major.minor.patch".
[[nodiscard]] std::string_view version() noexcept;

}  // namespace firth
