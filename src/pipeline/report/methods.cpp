#include "pipeline/report/methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "base/text.hpp"
#include "dsp/design/bands.hpp"
#include "firth/version.hpp"
#include "pipeline/report/markup.hpp"
#include "pipeline/report/response_charts.hpp"

namespace firth::pipeline {
namespace {

/// As in "band-pass filtered (1–40 Hz) and notch filtered (50 and 100 Hz)".
std::string what_was_filtered(const DesignOptions& design, Timebase timebase) {
  std::vector<std::string> steps;
  const auto add = [&](std::string_view kind, const std::string& where) {
    steps.push_back(fmt::format("{} filtered ({} {})", kind, where, timebase.frequency_unit()));
  };
  std::vector<std::string> notches;
  for (const dsp::Part& part : dsp::parts_of(design)) {
    const std::vector<double>& at = part.cutoffs;
    if (part.shape == dsp::Shape::notch) {
      for (std::size_t i = 0; i < at.size(); i += 2)
        notches.push_back(readable((at[i] + at[i + 1]) / 2, 6));
    } else if (at.size() == 1) {
      add(part.passes_dc() ? "low-pass" : "high-pass", readable(at[0], 6));
    } else {
      add(part.passes_dc() ? "band-stop" : "band-pass",
          readable(at[0], 6) + "–" + readable(at[1], 6));
    }
  }
  if (!notches.empty()) add("notch", listed(notches));
  return steps.empty() ? "filtered" : listed(steps);
}

/// The widths of the transitions, from the lowest up; the notches' come last, and once.
std::string transition_widths(const DesignOptions& design, Timebase timebase) {
  std::vector<std::string> widths;
  std::string of_notches;
  for (const dsp::Part& part : dsp::parts_of(design)) {
    for (const dsp::Edge edge : dsp::edges_of(part, timebase.rate())) {
      const std::string width = readable(std::abs(edge.pass - edge.stop), 3);
      const bool is_notch = part.shape == dsp::Shape::notch && part.method == DesignMethod::mne;
      if (is_notch) of_notches = width;
      if (!is_notch && (widths.empty() || widths.back() != width)) widths.push_back(width);
    }
  }
  const char* const unit = timebase.frequency_unit();
  if (widths.empty()) return fmt::format("transition width {} {}", of_notches, unit);
  return fmt::format(
      "transition width{} {} {}{}", widths.size() > 1 ? "s" : "", listed(widths), unit,
      of_notches.empty() ? "" : fmt::format(", and {} {} at each notch", of_notches, unit));
}

std::string window_name(std::optional<Window> window) {
  if (window == Window::hann) return "Hann";
  return window == Window::blackman ? "Blackman" : "Hamming";
}

std::string filter_phrase(const Report& report, const ReportGroup& group,
                          const FilterFigures& figures) {
  const DesignOptions& design = group.design;
  const Timebase timebase{group.rate};
  std::string kind;
  std::vector<std::string> details;
  if (design.method == DesignMethod::butter) {
    kind = fmt::format(
        " that has the response of an order-{} Butterworth filter run forward and backward",
        dsp::order_of(design));
  } else if (design.method == DesignMethod::catgt) {
    kind = fmt::format(" that has the gain of CatGT’s order-{} Butterworth filter",
                       dsp::order_of(design));
  } else if (design.has_cutoffs()) {
    details = {fmt::format("{}-windowed sinc, designed as in {}", window_name(design.window),
                           design.method == DesignMethod::mne ? "MNE-Python" : "EEGLAB"),
               transition_widths(design, timebase)};
  }
  if (group.taps.filters() > 1) {
    details.emplace_back("one for each channel");
  } else {
    std::ranges::copy(figure_phrases(figures, timebase), std::back_inserter(details));
    if (report.phase == Phase::causal) details.push_back(delay_phrase(figures, timebase));
  }

  std::string text = fmt::format(
      "{} with a {} FIR filter of {} taps{}", what_was_filtered(design, timebase),
      report.phase == Phase::zero && !figures.linear_phase ? "non-causal" : phase_name(report),
      with_commas(group.taps.length()), kind);
  if (!details.empty()) text += fmt::format(" ({})", fmt::join(details, "; "));
  return text;
}

std::string group_sentence(const Report& report, const ReportGroup& group,
                           const FilterFigures& figures) {
  std::vector<std::string> steps;
  if (is_filtered(group)) steps.push_back(filter_phrase(report, group, figures));
  if (report.align_adc)
    steps.emplace_back("corrected for the sampling delays of the probe’s multiplexed converters");
  if (report.decimate > 1) {
    const auto factor = static_cast<double>(report.decimate);
    steps.push_back(group.rate
                        ? fmt::format("downsampled to {} Hz", readable(*group.rate / factor, 6))
                        : fmt::format("downsampled by a factor of {}", report.decimate));
  }
  if (!group.reference.empty()) {
    steps.push_back(fmt::format("re-referenced to the common {} of {} channels", group.reference,
                                with_commas(group.channels.size())));
  }
  if (steps.empty()) steps.emplace_back("copied without filtering");
  return fmt::format("Signals{} were {}",
                     group.rate ? fmt::format(" sampled at {} Hz", readable(*group.rate, 6)) : "",
                     listed(steps));
}

}  // namespace

bool is_filtered(const ReportGroup& group) {
  return group.taps != Taps{1.0};
}

std::string phase_name(const Report& report) {
  if (report.minimum_phase) return "causal minimum-phase";
  return report.phase == Phase::zero ? "zero-phase" : "causal";
}

std::string methods_text(const Report& report, std::span<const FilterFigures> figures) {
  std::vector<std::string> sentences;
  for (std::size_t i = 0; i < report.groups.size(); ++i) {
    sentences.push_back(group_sentence(report, report.groups[i], figures[i]));
  }
  if (sentences.empty()) sentences.emplace_back("Signals were copied without filtering");
  return fmt::format("{}, using firth {}.", fmt::join(sentences, ". "), version());
}

}  // namespace firth::pipeline
