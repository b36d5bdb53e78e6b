// Pictures of a group of channels before and after, in physical units. Each is a whole <svg>.
#pragma once

#include <string>
#include <vector>

#include "firth/response.hpp"
#include "pipeline/report/chart.hpp"
#include "pipeline/report/report.hpp"

namespace firth::pipeline {

/// NaN if there are no values.
[[nodiscard]] double median_of(std::vector<double> values);

/// A logarithmic axis for the positive `values`, over no more than six powers of ten.
[[nodiscard]] Axis level_axis(const std::vector<double>& values, std::string label);

/// The standard deviation of one channel within the excerpts.
[[nodiscard]] double physical_deviation(const ReportGroup& group, std::size_t channel, Side side);

/// The median power spectral density over the detailed channels.
[[nodiscard]] std::string spectra_picture(const ReportGroup& group, const FilterFigures& figures);

/// The same stretch of a few channels, with the input and the output side by side.
[[nodiscard]] std::string stretch_picture(const ReportGroup& group, std::size_t most_rows);

/// Every channel's standard deviation, where dead and noisy ones stand out.
[[nodiscard]] std::string levels_picture(const ReportGroup& group);

}  // namespace firth::pipeline
