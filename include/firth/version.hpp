// The interface of a release is what these headers declare in the namespace firth itself. What they
// declare in a namespace within it, and any function that names such a type in its declaration, is
// there for firth's own use and may change. split_in() and its kin are the exception.
#pragma once

#include <string_view>

namespace firth {

/// The library's version, as "major.minor.patch".
[[nodiscard]] std::string_view version() noexcept;

}  // namespace firth
