// Figures are first found on the grid of the frequency response, and then made exact by evaluating
// the response between its points.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "dsp/design/bands.hpp"
#include "dsp/design/response.hpp"
#include "firth/response.hpp"

namespace firth {
namespace {

class GainMeter {
 public:
  GainMeter(std::span<const double> taps, double rate)
      : taps_(taps), rate_(rate), curve_(dsp::gain_curve(taps, rate)) {}

  [[nodiscard]] const dsp::GainCurve& curve() const noexcept { return curve_; }

  /// The frequencies at which the gain passes through `level`.
  [[nodiscard]] std::vector<double> crossings(double level) {
    const std::vector<double>& gains = curve_.gains;
    std::vector<double> found;
    for (std::size_t k = 1; k < gains.size(); ++k) {
      if ((gains[k - 1] > level) == (gains[k] > level)) continue;
      found.push_back(
          crossing({frequency_of(k - 1), gains[k - 1]}, {frequency_of(k), gains[k]}, level));
    }
    return found;
  }

  /// The gain within `band` for which `badness` is greatest.
  [[nodiscard]] double worst_gain(Band band, const std::function<double(double)>& badness) {
    const auto first = static_cast<std::size_t>(std::ceil(band.low / curve_.step));
    Sample worst{band.low, can_refine() ? exact(band.low) : nearest(band.low)};
    const auto consider = [&](Sample sample) {
      if (badness(sample.gain) > badness(worst.gain)) worst = sample;
    };
    for (std::size_t k = first; k < curve_.gains.size() && frequency_of(k) <= band.high; ++k) {
      consider({frequency_of(k), curve_.gains[k]});
    }
    if (can_refine()) consider({band.high, exact(band.high)});
    for (int halvings = 1; halvings <= refinements && can_refine(); ++halvings) {
      const double distance = std::ldexp(curve_.step, -halvings);
      for (const double near : {worst.frequency - distance, worst.frequency + distance}) {
        if (near > band.low && near < band.high) consider({near, exact(near)});
      }
    }
    return worst.gain;
  }

 private:
  struct Sample {
    double frequency;
    double gain;
  };

  static constexpr int refinements = 4;

  /// Long taps with very many bands, such as noise, would take quadratic time to refine. Once this
  /// many taps have been summed, the grid has to do.
  static constexpr std::size_t work_limit = std::size_t{1} << 30U;

  [[nodiscard]] bool can_refine() const noexcept { return work_ < work_limit; }

  [[nodiscard]] double frequency_of(std::size_t point) const noexcept {
    return static_cast<double>(point) * curve_.step;
  }

  [[nodiscard]] double nearest(double frequency) const {
    return curve_.gains[static_cast<std::size_t>(std::llround(frequency / curve_.step))];
  }

  [[nodiscard]] double exact(double frequency) {
    work_ += taps_.size();
    return std::abs(response_at(taps_, rate_, frequency));
  }

  /// By false position, between samples on either side of `level`.
  [[nodiscard]] double crossing(Sample a, Sample b, double level) {
    for (int step = 0;; ++step) {
      const double share = (level - a.gain) / (b.gain - a.gain);
      const double frequency = std::lerp(a.frequency, b.frequency, share);
      if (step == refinements || !can_refine()) return frequency;
      const double gain = exact(frequency);
      ((gain > level) == (a.gain > level) ? a : b) = {frequency, gain};
    }
  }

  std::span<const double> taps_;
  double rate_;
  dsp::GainCurve curve_;
  std::size_t work_ = 0;
};

/// The greatest `badness` of any gain within `bands`, if there are any.
std::optional<double> worst_of(GainMeter& meter, const std::vector<Band>& bands,
                               const std::function<double(double)>& badness) {
  std::optional<double> worst;
  for (const Band band : bands) {
    worst = std::max(worst, std::optional(badness(meter.worst_gain(band, badness))));
  }
  return worst;
}

double nominal_gain(const dsp::GainCurve& curve) {
  const double peak = std::ranges::max(curve.gains);
  return peak == 0 || std::abs(dsp::decibels(peak)) <= 1 ? 1 : peak;
}

}  // namespace

FilterFigures measure(std::span<const double> taps, double rate, const DesignOptions& designed_as) {
  GainMeter meter(taps, rate);
  const bool designed = designed_as.has_cutoffs();
  const double gain = designed ? 1 : nominal_gain(meter.curve());
  dsp::Bands bands = designed ? dsp::designed_bands(rate, designed_as)
                              : dsp::apparent_bands(meter.curve(), gain / 2);
  FilterFigures figures{.gain = gain, .half_gain = meter.crossings(gain / 2)};

  const auto level = [gain](double actual) { return actual / gain; };
  const auto deviation = [gain](double actual) { return std::max(actual / gain, gain / actual); };
  if (const auto worst = worst_of(meter, bands.pass, deviation)) {
    constexpr double rounding = 1e-12;
    figures.ripple_db = *worst < 1 + rounding ? 0 : -dsp::decibels(1 / *worst);
  }
  if (const auto worst = worst_of(meter, bands.stop, level)) {
    figures.attenuation_db = -dsp::decibels(*worst);
  }
  figures.pass_bands = std::move(bands.pass);
  figures.stop_bands = std::move(bands.stop);

  figures.linear_phase = dsp::is_mirrored(taps);
  figures.delay =
      figures.linear_phase ? static_cast<double>(taps.size() - 1) / 2 : dsp::energy_centre(taps);
  return figures;
}

}  // namespace firth
