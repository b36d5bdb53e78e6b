// What a filter does to each frequency. `taps` are those of one filter, as from Taps::filter();
// having none, or a rate that is not positive, is an InvalidArgument.
#pragma once

#include <complex>
#include <optional>
#include <span>
#include <vector>

#include "firth/design.hpp"

namespace firth {

struct FrequencyResponse {
  double step = 0;                         ///< Hz from one point to the next.
  std::vector<std::complex<double>> gain;  ///< From 0 Hz to the Nyquist frequency, both included.
};

/// The response on a grid that is fine enough to show every ripple.
[[nodiscard]] FrequencyResponse frequency_response(std::span<const double> taps, double rate);

/// The response at one frequency: Σ h[k]·exp(−2πi·k·frequency / rate).
[[nodiscard]] std::complex<double> response_at(std::span<const double> taps, double rate,
                                               double frequency);

/// Whether the taps' delay is half their length, to half a sample, so that Phase::zero removes it.
[[nodiscard]] bool is_centred(std::span<const double> taps);

/// The figures by which a filter is reported.
struct FilterFigures {
  /// The gain that the other figures refer to: 1, or the peak gain of taps that were not designed
  /// here and peak more than 1 dB away from 1.
  double gain = 1;

  std::vector<double> half_gain;  ///< The −6 dB points, in Hz, rising.

  std::vector<Band> pass_bands;
  std::optional<double> ripple_db;  ///< The greatest deviation within them, if there are any.

  std::vector<Band> stop_bands;
  std::optional<double> attenuation_db;  ///< The least within them, if there are any. Up to 300.

  /// In samples, when run causally: the group delay, averaged with the power gain as its weight.
  double delay = 0;

  bool linear_phase = false;  ///< Whether that delay is the same at all frequencies.
};

/// Measures `taps` over the bands of the design that they came from. If it has no cut-offs, each
/// band runs from the first to the last ripple between two −6 dB points.
[[nodiscard]] FilterFigures measure(std::span<const double> taps, double rate,
                                    const DesignOptions& designed_as = {});

}  // namespace firth
