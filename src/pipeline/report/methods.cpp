#include "pipeline/report/methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>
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

/// As in "an order-4 elliptic filter (0.5 dB ripple, 60 dB attenuation)".
std::string recursive_design_name(const DesignOptions& design) {
  const char* const family = design.method == DesignMethod::bessel   ? "Bessel"
                             : design.method == DesignMethod::cheby1 ? "Chebyshev type I"
                             : design.method == DesignMethod::cheby2 ? "Chebyshev type II"
                             : design.method == DesignMethod::ellip  ? "elliptic"
                                                                     : "Butterworth";
  std::vector<std::string> levels;
  if (design.ripple) levels.push_back(readable(*design.ripple) + " dB ripple");
  if (design.attenuation) levels.push_back(readable(*design.attenuation) + " dB attenuation");
  return fmt::format("an order-{} {} filter{}", dsp::order_of(design), family,
                     levels.empty() ? "" : fmt::format(" ({})", fmt::join(levels, ", ")));
}

std::string recursive_phrase(const dsp::PlannedFilter& filter, const FilterFigures& figures) {
  const DesignOptions& design = filter.design;
  const Timebase timebase{filter.rate};
  std::vector<std::string> kinds;
  if (!design.has_cutoffs()) {
    kinds.push_back(fmt::format("an IIR filter of order {}", filter.sections->order()));
  } else if (!dsp::parts_of(design).front().q) {
    kinds.push_back(recursive_design_name(design));
  }
  if (design.q) kinds.push_back("second-order IIR notches of Q " + readable(*design.q));
  std::vector<std::string> details{counted(filter.sections->list().size(), "second-order section")};
  std::ranges::copy(figure_phrases(figures, timebase), std::back_inserter(details));
  if (filter.phase == Phase::causal) details.push_back(delay_phrase(figures, timebase));
  return fmt::format("{} with {}, run {} ({})", what_was_filtered(design, timebase), listed(kinds),
                     filter.phase == Phase::causal ? "forward only" : "forward and backward",
                     fmt::join(details, "; "));
}

std::string filter_phrase(const dsp::PlannedFilter& filter, const FilterFigures& figures) {
  if (filter.sections) return recursive_phrase(filter, figures);
  const DesignOptions& design = filter.design;
  const Timebase timebase{filter.rate};
  std::string kind;
  std::vector<std::string> details;
  if (design.method == DesignMethod::butter) {
    kind = fmt::format(" that has the response of {} run forward and backward",
                       recursive_design_name(design));
  } else if (design.method == DesignMethod::catgt) {
    kind = fmt::format(" that has the gain of CatGT’s order-{} Butterworth filter",
                       dsp::order_of(design));
  } else if (design.has_cutoffs()) {
    details = {fmt::format("{}-windowed sinc, designed as in {}", window_name(design.window),
                           design.method == DesignMethod::mne ? "MNE-Python" : "EEGLAB"),
               transition_widths(design, timebase)};
  }
  if (filter.taps.filters() > 1) {
    details.emplace_back("one for each channel");
  } else {
    std::ranges::copy(figure_phrases(figures, timebase), std::back_inserter(details));
    if (filter.phase == Phase::causal) details.push_back(delay_phrase(figures, timebase));
  }

  std::string text = fmt::format(
      "{} with a {} FIR filter of {} taps{}", what_was_filtered(design, timebase),
      filter.phase == Phase::zero && !figures.linear_phase ? "non-causal" : phase_name(filter),
      with_commas(filter.taps.length()), kind);
  if (!details.empty()) text += fmt::format(" ({})", fmt::join(details, "; "));
  return text;
}

// What one step did to some channels.
struct Sentence {
  dsp::ChannelList sources;
  std::optional<double> rate;
  std::vector<std::string> clauses{};
};

Sentence filter_sentence(const dsp::PlannedFilter& filter, const FilterFigures& figures) {
  Sentence sentence{filter.sources, filter.rate};
  if (is_filtered(filter)) sentence.clauses.push_back(filter_phrase(filter, figures));
  if (filter.aligns) {
    sentence.clauses.emplace_back(
        "corrected for the sampling delays of the probe’s multiplexed converters");
  }
  if (filter.decimate > 1) {
    const auto factor = static_cast<double>(filter.decimate);
    sentence.clauses.push_back(
        filter.rate ? fmt::format("downsampled to {} Hz", readable(*filter.rate / factor, 6))
                    : fmt::format("downsampled by a factor of {}", filter.decimate));
  }
  return sentence;
}

// A filter or an action goes on the sentence about its first channel, if there is one.
std::vector<Sentence> step_sentences(const Report& report, std::size_t step,
                                     std::span<const FilterFigures> figures) {
  std::vector<Sentence> sentences;
  const auto add = [&](const Sentence& part) {
    auto found = std::ranges::find_if(sentences, [&](const Sentence& sentence) {
      return part.sources.empty() || std::ranges::count(sentence.sources, part.sources[0]) > 0;
    });
    if (found == sentences.end()) found = sentences.insert(found, {part.sources, part.rate});
    std::ranges::copy(part.clauses, std::back_inserter(found->clauses));
  };
  for (std::size_t i = 0; i <= report.filters.size(); ++i) {
    for (const dsp::PlannedAction& action : report.actions) {
      if (action.step == step && action.filters_before == i) {
        add({action.sources, action.rate, {action.clause}});
      }
    }
    if (i < report.filters.size() && report.filters[i].step == step) {
      add(filter_sentence(report.filters[i], figures[i]));
    }
  }
  std::erase_if(sentences, [](const Sentence& sentence) { return sentence.clauses.empty(); });
  return sentences;
}

// Among several steps, one that leaves out some of the channels names its own.
std::string subject_of(const Report& report, const Sentence& sentence, bool follows_a_step) {
  std::size_t all = 0;
  for (const ReportGroup& group : report.groups) all += group.channels.size();
  const std::size_t own = sentence.sources.size();
  const std::string names =
      report.steps.size() > 1 && own > 0 && own < all
          ? fmt::format(" ({})", dsp::list_names(report.input_channels, sentence.sources))
          : "";
  return fmt::format(
      "{}{}{}", follows_a_step ? "Then signals" : "Signals", names,
      sentence.rate ? fmt::format(" sampled at {} Hz", readable(*sentence.rate, 6)) : "");
}

// Empty if no channel is bad.
std::string bad_channels_sentence(const Report& report) {
  std::map<BadReason, dsp::ChannelList> alike;
  std::size_t count = 0;
  for (std::size_t index = 0; index < report.outcomes.size(); ++index) {
    if (!report.outcomes[index].bad) continue;
    alike[*report.outcomes[index].bad].push_back(index);
    ++count;
  }
  if (count == 0) return "";
  std::vector<std::string> lists;
  for (const auto& [reason, channels] : alike) {
    const std::string why = reason == BadReason::marked   ? "marked in the recording"
                            : reason == BadReason::listed ? "chosen by hand"
                            : reason == BadReason::outside
                                ? "detected as outside the brain"
                                : fmt::format("detected as {}", name_of(reason));
    lists.push_back(fmt::format("{} ({})", dsp::list_names(report.input_channels, channels), why));
  }
  return fmt::format("{} {} treated as bad: {}. ", counted(count, "channel"),
                     count == 1 ? "was" : "were", fmt::join(lists, "; "));
}

}  // namespace

bool is_filtered(const dsp::PlannedFilter& filter) {
  return filter.taps != Taps{1.0};
}

std::string phase_name(const dsp::PlannedFilter& filter) {
  if (filter.has_minimum_phase) return "causal minimum-phase";
  if (filter.phase == Phase::filtfilt) return "forward-backward";
  return filter.phase == Phase::zero ? "zero-phase" : "causal";
}

std::string methods_text(const Report& report, std::span<const FilterFigures> figures) {
  std::vector<std::string> sentences;
  for (std::size_t step = 0; step < report.steps.size(); ++step) {
    bool follows_a_step = step > 0;
    for (const Sentence& sentence : step_sentences(report, step, figures)) {
      sentences.push_back(fmt::format(
          "{} were {}", subject_of(report, sentence, std::exchange(follows_a_step, false)),
          listed(sentence.clauses)));
    }
  }
  if (sentences.empty()) sentences.emplace_back("Signals were copied without filtering");
  return fmt::format("{}{}, using firth {}.", bad_channels_sentence(report),
                     fmt::join(sentences, ". "), version());
}

}  // namespace firth::pipeline
