#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "firth/taps.hpp"

namespace firth::dsp {

/// How far below its peak the worst filter of `taps` stays, in dB, at the frequencies that
/// decimating by `factor` folds back: those above the new Nyquist frequency.
[[nodiscard]] double alias_rejection_db(const Taps& taps, std::size_t factor);

/// What to tell the user if that is less than 40 dB. With a `rate`, it names frequencies in Hz.
[[nodiscard]] std::optional<std::string> aliasing_warning(const Taps& taps, std::size_t factor,
                                                          std::optional<double> rate = {});

}  // namespace firth::dsp
