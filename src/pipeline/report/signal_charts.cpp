#include "pipeline/report/signal_charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "pipeline/report/chart.hpp"
#include "pipeline/report/markup.hpp"
#include "pipeline/report/response_charts.hpp"

namespace firth::pipeline {
namespace {

/// The input or the output of a group, and how it is drawn.
struct Trace {
  const Excerpts& excerpts;
  ReportChannel::Scale ReportChannel::* scale;
  double rate;
  std::string_view name;
  std::string_view colour;
};

Trace trace_of(const ReportGroup& group, Side side) {
  const double rate = Timebase{group.rate}.rate();
  if (side == Side::input)
    return {group.input, &ReportChannel::input, rate, "before", ink::original};
  return {group.output, &ReportChannel::output, rate * group.rate_ratio, "after", ink::result};
}

/// Only channels of one unit can share an axis: this is the unit that most detailed channels have.
std::string commonest_unit(const ReportGroup& group) {
  std::map<std::string, std::size_t> counts;
  std::string commonest;
  for (const Excerpts::Detail& detail : group.input.details()) {
    const std::string& unit = group.channels[detail.channel].unit;
    if (++counts[unit] > counts[commonest]) commonest = unit;
  }
  return commonest;
}

struct MedianSpectrum {
  double step = 0;
  std::vector<double> levels;  ///< In dB. Bin 0 is NaN, since each window's mean was taken off.
  std::size_t channels = 0;
};

MedianSpectrum median_spectrum(const ReportGroup& group, const Trace& trace,
                               const std::string& unit) {
  const std::size_t bins = trace.excerpts.details()[0].power.size();
  MedianSpectrum spectrum{.step = trace.rate / 2 / static_cast<double>(bins - 1), .levels = {NAN}};
  for (std::size_t bin = 1; bin < bins; ++bin) {
    std::vector<double> densities;
    for (const Excerpts::Detail& detail : trace.excerpts.details()) {
      const ReportChannel& channel = group.channels[detail.channel];
      const double density =
          detail.density(bin) * std::pow((channel.*trace.scale).gain, 2) / trace.rate;
      if (channel.unit == unit && density > 0 && std::isfinite(density))
        densities.push_back(density);
    }
    spectrum.channels = std::max(spectrum.channels, densities.size());
    spectrum.levels.push_back(10 * std::log10(median_of(std::move(densities))));
  }
  return spectrum;
}

/// Draws one side of one detailed channel, over `time`, in which a second is `per_second` long.
std::string stretch_chart(const ReportGroup& group, const Trace& trace, std::size_t index, Box area,
                          const Axis& time, double per_second) {
  const Excerpts::Detail& detail = trace.excerpts.details()[index];
  const ReportChannel& channel = group.channels[detail.channel];
  const auto [gain, offset] = channel.*trace.scale;
  std::vector<double> values = detail.stretch;
  for (double& value : values) value = (gain * value) + offset;

  Chart chart(area, fmt::format("{}, {}", channel.name, trace.name), time,
              axis_around(values, channel.unit));
  const double step = per_second / trace.rate;
  chart.line(
      values.size(), [&](std::size_t i) { return Point{static_cast<double>(i) * step, values[i]}; },
      trace.colour == ink::original ? ink::faint_text : trace.colour);
  return chart.svg();
}

}  // namespace

double median_of(std::vector<double> values) {
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Axis level_axis(const std::vector<double>& values, std::string label) {
  double lowest = NAN;
  double highest = NAN;
  for (const double value : values) {
    if (!(value > 1e-290 && value < 1e290)) continue;
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
  }
  if (std::isnan(highest)) lowest = highest = 1;
  return {std::max(lowest, 1e-6 * highest) / 2, highest * 2, std::move(label),
          Axis::Kind::logarithmic};
}

double physical_deviation(const ReportGroup& group, std::size_t channel, Side side) {
  const Trace trace = trace_of(group, side);
  return trace.excerpts.deviation(channel) * std::abs((group.channels[channel].*trace.scale).gain);
}

std::string spectra_picture(const ReportGroup& group, const FilterFigures& figures) {
  const Timebase timebase{group.rate};
  const std::string unit = commonest_unit(group);
  const Trace input = trace_of(group, Side::input);
  const Trace output = trace_of(group, Side::output);
  const MedianSpectrum before = median_spectrum(group, input, unit);
  const MedianSpectrum after = median_spectrum(group, output, unit);

  std::vector<double> levels = before.levels;
  levels.insert(levels.end(), after.levels.begin(), after.levels.end());
  Axis level =
      axis_around(levels, fmt::format("Power (dB re 1{}{})", unit.empty() ? "" : " " + unit + "²",
                                      group.rate ? "/Hz" : " per cycle/sample"));
  // Floating-point output falls to its rounding noise in a stop band, which would flatten the rest.
  level.low = std::max(level.low, std::min(level.high - 110, axis_around(before.levels, "").low));

  const std::size_t all = group.channels.size();
  const std::string title =
      all == 1
          ? group.channels[0].name
          : fmt::format("Median of {}{} channels",
                        before.channels == all ? "" : fmt::format("{} of the ", before.channels),
                        with_commas(all));
  Axis frequency = timebase.frequency_axis(figures, before.step);
  // What a low-pass keeps lies far below its cut-off, so the axis goes down as far as there are
  // bins.
  if (frequency.kind == Axis::Kind::logarithmic) frequency.low = before.step;
  Chart chart({70, 30, 870, 260}, title, frequency, level);
  for (const auto& [trace, spectrum] : {std::pair{&input, &before}, std::pair{&output, &after}}) {
    const MedianSpectrum& drawn = *spectrum;
    chart.line(
        drawn.levels.size(),
        [&](std::size_t bin) {
          return Point{static_cast<double>(bin) * drawn.step, drawn.levels[bin]};
        },
        trace->colour);
    chart.legend(trace->name, trace->colour);
  }
  return svg_picture(picture_width, 335, "Power spectra before and after", chart.svg());
}

std::string stretch_picture(const ReportGroup& group, std::size_t most_rows) {
  constexpr double row_height = 112;
  const Trace input = trace_of(group, Side::input);
  const Trace output = trace_of(group, Side::output);
  const std::size_t details = group.input.details().size();
  const std::size_t rows = std::min(details, most_rows);

  const double seconds = static_cast<double>(group.input.details()[0].stretch.size()) / input.rate;
  const double per_second = group.rate && seconds < 1 ? 1000 : 1;
  const std::string start =
      readable(static_cast<double>(group.input.stretch_start()) / input.rate, group.rate ? 6 : 9);
  const std::string label =
      group.rate ? fmt::format("Time ({}) from {} s", per_second == 1 ? "s" : "ms", start)
                 : fmt::format("Samples from {}", start);
  std::string charts;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t index = rows == 1 ? 0 : row * (details - 1) / (rows - 1);
    const Axis time{0, seconds * per_second, row + 1 == rows ? label : ""};
    const double top = 28 + (row_height * static_cast<double>(row));
    charts += stretch_chart(group, input, index, {70, top, 392, 80}, time, per_second);
    charts += stretch_chart(group, output, index, {548, top, 392, 80}, time, per_second);
  }
  return svg_picture(picture_width, 42 + (row_height * static_cast<double>(rows)),
                     "A stretch of signal before and after", charts);
}

std::string levels_picture(const ReportGroup& group) {
  const std::size_t count = group.channels.size();
  const std::string unit = commonest_unit(group);
  std::vector<double> levels;
  for (const Side side : {Side::input, Side::output}) {
    for (std::size_t i = 0; i < count; ++i) {
      levels.push_back(group.channels[i].unit == unit ? physical_deviation(group, i, side) : NAN);
    }
  }
  const Axis level = level_axis(levels, unit);
  const double margin = std::max(0.5, static_cast<double>(count) / 150);
  Chart chart({70, 30, 870, 180}, "Standard deviation of each channel",
              {-margin, static_cast<double>(count - 1) + margin, "Filtered channels, in order",
               Axis::Kind::whole_numbers},
              level);
  // A flat channel has no place on a logarithmic axis, so it sits on the floor.
  for (double& value : levels) value = std::max(value, 1.1 * level.low);
  for (const Side side : {Side::input, Side::output}) {
    const Trace trace = trace_of(group, side);
    const auto point = [&](std::size_t i) {
      return Point{static_cast<double>(i), levels[(side == Side::input ? 0 : count) + i]};
    };
    if (count > 2048) {
      chart.line(count, point, trace.colour);
    } else {
      for (std::size_t i = 0; i < count; ++i)
        chart.dot(point(i), trace.colour, count > 100 ? 1.8 : 3);
    }
    chart.legend(trace.name, trace.colour);
  }
  return svg_picture(picture_width, 255, "Standard deviation of each channel", chart.svg());
}

}  // namespace firth::pipeline
