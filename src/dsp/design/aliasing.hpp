#pragma once

#include <cstddef>

#include "firth/sections.hpp"
#include "firth/taps.hpp"

namespace firth::dsp {

/// 1% in amplitude. A Hamming design that ends at the new Nyquist frequency is well past it.
inline constexpr double least_alias_rejection_db = 40;

/// How far below its peak the worst filter of `taps` stays, in dB, at the frequencies that
/// decimating by `factor` folds back: those above the new Nyquist frequency.
[[nodiscard]] double alias_rejection_db(const Taps& taps, std::size_t factor);

/// The same for one pass of a recursive filter.
[[nodiscard]] double alias_rejection_db(const Sections& sections, std::size_t factor);

}  // namespace firth::dsp
