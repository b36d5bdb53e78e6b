// Whether a filter makes a decimation safe.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "firth/taps.hpp"

namespace firth {

/// What to tell the user if `taps` are less than 40 dB down at any frequency that decimating by
/// `factor` folds back. With a `rate`, it names frequencies in Hz.
[[nodiscard]] std::optional<std::string> aliasing_warning(const Taps& taps, std::size_t factor,
                                                          std::optional<double> rate = {});

}  // namespace firth
