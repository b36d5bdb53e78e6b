// The picture of a filter, which `firth design --plot` and the report share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/response.hpp"
#include "pipeline/report/chart.hpp"

namespace firth::pipeline {

inline constexpr double picture_width = 960;
inline constexpr double response_charts_height = 560;

/// More −6 dB points than this say nothing: the taps are a comb, or noise.
inline constexpr std::size_t most_half_gain_points = 24;

/// What the taps that are plotted stand for.
enum class Plotted : unsigned char { taps, sections, sections_both_ways };

/// Where no rate is known, frequencies are in cycles per sample and times in samples.
struct Timebase {
  std::optional<double> known_rate;

  [[nodiscard]] double rate() const noexcept { return known_rate.value_or(1); }
  [[nodiscard]] const char* frequency_unit() const noexcept {
    return known_rate ? "Hz" : "cycles/sample";
  }

  /// Frequencies from `lowest` to Nyquist: logarithmic if the filter cuts far below Nyquist.
  [[nodiscard]] Axis frequency_axis(const FilterFigures& figures, double lowest) const;

  /// A number of samples as a duration, as in "1.65 s", "22 ms" or "10 samples".
  [[nodiscard]] std::string duration(double samples) const;
};

/// measure(), less the figures that would mislead without their bands beside them: those of a
/// smooth response, which has no ripple and no floor, and the attenuation at 0 Hz alone.
[[nodiscard]] FilterFigures figures_to_show(std::span<const double> taps, Timebase timebase,
                                            const DesignOptions& designed_as);

/// Magnitude, pass-band ripple, impulse response and group delay, from `top` pixels down.
[[nodiscard]] std::string response_charts(std::span<const double> taps, Timebase timebase,
                                          const FilterFigures& figures, Plotted plotted,
                                          double top);

/// As in "−6 dB at 0.5 and 45 Hz", "pass-band ripple 0.02 dB", "stop-band attenuation 53 dB".
[[nodiscard]] std::vector<std::string> figure_phrases(const FilterFigures& figures,
                                                      Timebase timebase);

/// As in "delay 1.65 s" or "mean group delay 12 ms".
[[nodiscard]] std::string delay_phrase(const FilterFigures& figures, Timebase timebase);

}  // namespace firth::pipeline
