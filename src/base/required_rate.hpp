#pragma once

#include <optional>
#include <string>

#include "base/option_name.hpp"
#include "firth/error.hpp"

namespace firth {

/// A channel's rate, for `what` needs it. Throws InvalidArgument if there is none.
inline double required_rate(std::optional<double> rate, const std::string& what) {
  if (rate) return *rate;
  throw InvalidArgument(what + " needs a rate, and the input has none; give " +
                        option_name("rate"));
}

}  // namespace firth
