#include "dsp/design/aliasing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/arithmetic.hpp"
#include "dsp/design/cascade.hpp"
#include "dsp/design/fourier.hpp"
#include "dsp/design/response.hpp"
#include "firth/design.hpp"

namespace firth {
namespace dsp {

double alias_rejection_db(const Taps& taps, std::size_t factor) {
  if (factor < 2) return -decibels(0);
  // This runs before every decimation, so the grid is coarse: it finds a side lobe to about 1 dB.
  const RealFourier fourier(std::bit_ceil(std::max<std::size_t>(4 * taps.length(), 1024)));
  const std::size_t first_folded = divide_up(fourier.size() / 2, factor);
  const auto power = [](std::complex<double> gain) { return std::norm(gain); };

  double worst = 0;
  for (std::size_t i = 0; i < taps.filters(); ++i) {
    const HalfSpectrum bins = fourier.forward(taps.filter(i));
    const double at_edge = power(response_at(taps.filter(i), 2 * static_cast<double>(factor), 1));
    const double folded = std::max(
        at_edge, power(std::ranges::max(std::span(bins).subspan(first_folded), {}, power)));
    const double peak = std::max(folded, power(std::ranges::max(bins, {}, power)));
    if (peak > 0) worst = std::max(worst, folded / peak);
  }
  return std::abs(decibels(std::sqrt(worst)));
}

double alias_rejection_db(const Sections& sections, std::size_t factor) {
  const double edge = std::numbers::pi / static_cast<double>(factor);
  return -decibels(peak_gain(sections, edge) / peak_gain(sections, 0));
}

}  // namespace dsp

std::optional<std::string> aliasing_warning(const Taps& taps, std::size_t factor,
                                            std::optional<double> rate) {
  const double rejection = dsp::alias_rejection_db(taps, factor);
  if (rejection >= dsp::least_alias_rejection_db) return std::nullopt;

  const std::string nyquist =
      rate ? fmt::format(" of {:g} Hz", *rate / 2 / static_cast<double>(factor)) : "";
  const std::string remedy = rate ? fmt::format("at {:g} Hz", *anti_alias(*rate, factor).lowpass)
                                  : "at 80% of that frequency";
  return fmt::format(
      "decimating by {} will alias: above the new Nyquist frequency{} the filter {}; a low-pass {} "
      "or below would prevent that",
      factor, nyquist,
      rejection < 1 ? "still passes signal"
                    : fmt::format("is only {:.0f} dB down", std::floor(rejection)),
      remedy);
}

}  // namespace firth
