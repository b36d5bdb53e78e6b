// The gain of all the filters that some channels went through, as one curve.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dsp/plan/selection.hpp"
#include "pipeline/report/chart.hpp"

namespace firth::pipeline {

/// Channels that went through the same filters.
struct FilterSeries {
  struct Link {
    std::vector<double> taps;
    double rate = 1;        ///< Of the taps.
    double input_rate = 1;  ///< Of the signal that comes to them. It differs in a resampler.
  };

  dsp::ChannelList sources;
  std::optional<double> rate;  ///< Of the input.
  std::vector<Link> links{};   ///< At least one.
  double output_rate = 1;
  bool ends_at_envelope = false;
};

/// The low-pass with which a rate is changed.
[[nodiscard]] FilterSeries::Link resampler_link(double from, double to);

/// The gain for a tone of each frequency of the input, at whichever frequency it comes out.
class WholeResponse {
 public:
  explicit WholeResponse(const FilterSeries& series);

  /// A whole <svg>.
  [[nodiscard]] std::string picture() const;

  /// What the picture shows, as plain text.
  [[nodiscard]] std::string caption() const;

 private:
  const FilterSeries* series_;
  std::vector<Point> curve_;  // Gains in dB, at frequencies that rise by equal factors.
  double reference_ = 0;      // In dB.
  std::vector<double> half_gain_;
};

}  // namespace firth::pipeline
