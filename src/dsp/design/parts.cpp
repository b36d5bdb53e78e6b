#include "dsp/design/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"

namespace firth::dsp {
namespace {

// MNE's notch: it stops a band of 1/200 of its frequency, and has 0.5 Hz transitions.
constexpr double notch_quality = 200;
constexpr double notch_transition = 0.5;

constexpr std::size_t max_order = 32;
constexpr double largest_level_db = 300;  // Where float64 ends.

void check_positive(std::string_view what, double hertz) {
  if (hertz > 0 && std::isfinite(hertz)) return;
  throw InvalidArgument(fmt::format("{} must be above 0 Hz and finite, not {:g}", what, hertz));
}

Part band_part(Shape shape, std::string_view name, Band band) {
  check_positive(fmt::format("the lower edge of {}", name), band.low);
  check_positive(fmt::format("the upper edge of {}", name), band.high);
  if (band.low >= band.high) {
    throw InvalidArgument(fmt::format(
        "{} runs from {:g} to {:g} Hz, but its lower edge must lie below its upper edge{}", name,
        band.low, band.high,
        shape == Shape::bandpass ? "; to remove a band, ask for a band-stop" : ""));
  }
  return {.shape = shape, .cutoffs = {band.low, band.high}};
}

std::optional<Part> pass_part(const DesignOptions& options) {
  std::optional<double> low = options.highpass;
  std::optional<double> high = options.lowpass;
  if (options.band) {
    if (low || high) {
      throw InvalidArgument("a band already has both edges; leave out the high-pass or low-pass");
    }
    if (options.band->low != 0) low = options.band->low;
    high = options.band->high;
  }
  if (low && high) return band_part(Shape::bandpass, "the pass band", {*low, *high});
  if (!low && !high) return std::nullopt;
  const double cutoff = low ? *low : *high;
  check_positive(low ? "the high-pass cut-off" : "the low-pass cut-off", cutoff);
  return Part{.shape = low ? Shape::highpass : Shape::lowpass, .cutoffs = {cutoff}};
}

/// In rising order. A frequency that is named twice counts once.
std::vector<double> notch_centres(std::vector<double> centres) {
  for (const double centre : centres) check_positive("a notch", centre);
  std::ranges::sort(centres);
  centres.erase(std::unique(centres.begin(), centres.end()), centres.end());
  return centres;
}

/// All notches as one part.
Part notch_part(const std::vector<double>& centres, double transition) {
  Part part{.shape = Shape::notch, .transition = {transition}};
  for (std::size_t i = 0; i < centres.size(); ++i) {
    const double half_width = centres[i] / notch_quality / 2;
    const double low = centres[i] - half_width - transition;
    if (low <= (i == 0 ? 0 : part.cutoffs.back())) {
      throw InvalidArgument(fmt::format(
          "the notch at {:g} Hz, with its {:g} Hz transitions, reaches {}; use {}", centres[i],
          transition, i == 0 ? "0 Hz" : fmt::format("the one at {:g} Hz", centres[i - 1]),
          i == 0 ? "a high-pass" : "one band-stop for both"));
    }
    part.cutoffs.insert(part.cutoffs.end(), {low, centres[i] + half_width + transition});
  }
  return part;
}

/// MNE designs all notches at once. The others know one stop band at a time.
void add_notches(const DesignOptions& options, std::vector<Part>& parts) {
  const bool own_width = parts.empty() && !options.transition.empty();
  Part all = notch_part(notch_centres(options.notch),
                        own_width ? options.transition[0] : notch_transition);
  if (parts.empty()) all.length = options.length;
  if (options.method == DesignMethod::mne || options.method == DesignMethod::catgt) {
    parts.push_back(all);
    return;
  }
  if (!own_width) all.transition.clear();
  for (std::size_t i = 0; i < all.cutoffs.size(); i += 2) {
    parts.push_back(all);
    parts.back().cutoffs = {all.cutoffs[i], all.cutoffs[i + 1]};
  }
}

/// The name of a setting that only the window methods have, if one is set.
std::optional<std::string_view> window_setting(const DesignOptions& options) {
  if (!options.transition.empty()) return "transition width";
  if (options.length) return "length";
  if (options.window) return "window";
  return std::nullopt;
}

void check_order_settings(const DesignOptions& options) {
  const std::string_view name = method_name(options.method);
  if (const auto setting = window_setting(options)) {
    throw InvalidArgument(fmt::format(
        "the {} design takes no {}: its order sets its steepness and length", name, *setting));
  }
  if (options.minimum_phase) {
    throw InvalidArgument(
        fmt::format("the {} design is {} only; use mne for minimum phase", name,
                    is_recursive(options.method) ? "causal or zero-phase" : "zero-phase"));
  }
  if (options.order && (*options.order < 1 || *options.order > max_order)) {
    throw InvalidArgument(
        fmt::format("the order must be from 1 to {}, not {}", max_order, *options.order));
  }
}

void check_window_settings(const DesignOptions& options) {
  if (options.order) {
    throw InvalidArgument(
        "only the butter, bessel, cheby1, cheby2, ellip and catgt designs take an order; the "
        "others take a length");
  }
  for (const double width : options.transition) check_positive("a transition width", width);
  if (options.length && (*options.length < 3 || *options.length >= max_taps)) {
    throw InvalidArgument(fmt::format("the length must be from 3 to {} taps, not {}",
                                      with_commas(max_taps - 1), with_commas(*options.length)));
  }
  if (options.method != DesignMethod::eeglab) return;
  if (options.transition.size() > 1) {
    throw InvalidArgument("the eeglab design has one transition width for all edges; give one");
  }
  if (options.length && !options.transition.empty()) {
    throw InvalidArgument(
        "in the eeglab design the length follows from the transition width; give only one of them");
  }
}

/// A level in dB is given if and only if the method is `its_chebyshev` or ellip.
void check_level(DesignMethod method, std::string_view option, std::optional<double> level,
                 DesignMethod its_chebyshev) {
  const bool is_needed = method == its_chebyshev || method == DesignMethod::ellip;
  if (is_needed && !level) {
    throw InvalidArgument(
        fmt::format("the {} design needs {}, in dB", method_name(method), option_name(option)));
  }
  if (level && !is_needed) {
    throw InvalidArgument(fmt::format("{} is only for the {} and ellip designs",
                                      option_name(option), method_name(its_chebyshev)));
  }
  if (level && !(*level > 0 && *level <= largest_level_db)) {
    throw InvalidArgument(fmt::format("{} must be above 0 and at most {:g} dB, not {:g}",
                                      option_name(option), largest_level_db, *level));
  }
}

void check_recursive_settings(const DesignOptions& options) {
  check_level(options.method, "ripple", options.ripple, DesignMethod::cheby1);
  check_level(options.method, "attenuation", options.attenuation, DesignMethod::cheby2);
  if (options.attenuation && options.attenuation <= options.ripple) {
    throw InvalidArgument("the attenuation must be greater than the ripple");
  }
  if (!options.q) return;
  if (options.notch.empty()) {
    throw InvalidArgument(fmt::format("{} needs {}", option_name("q"), option_name("notch")));
  }
  if (!(*options.q >= 1 && std::isfinite(*options.q))) {
    throw InvalidArgument(
        fmt::format("{} must be at least 1 and finite, not {:g}", option_name("q"), *options.q));
  }
  const bool has_only_notches =
      !options.band && !options.highpass && !options.lowpass && !options.bandstop;
  if (const auto setting = window_setting(options); setting && has_only_notches) {
    throw InvalidArgument(fmt::format("a notch with {} takes no {}", option_name("q"), *setting));
  }
}

void check_settings(const DesignOptions& options) {
  if (!options.has_cutoffs() &&
      (window_setting(options) || options.order || options.method != DesignMethod::mne)) {
    throw InvalidArgument(fmt::format(
        "a {} is given, but no band, high-pass, low-pass, band-stop or notch to design with it",
        window_setting(options).value_or(options.order ? "filter order" : "design method")));
  }
  if (has_order(options.method)) {
    check_order_settings(options);
  } else {
    check_window_settings(options);
  }
  check_recursive_settings(options);
}

}  // namespace

std::vector<Part> parts_of(const DesignOptions& options) {
  check_settings(options);
  std::vector<Part> parts;
  if (const std::optional<Part> pass = pass_part(options)) parts.push_back(*pass);
  if (options.bandstop) {
    parts.push_back(band_part(Shape::bandstop, "the stop band", *options.bandstop));
  }

  const std::size_t most_widths = parts.empty() ? 1 : parts[0].cutoffs.size();
  if (options.transition.size() > most_widths) {
    throw InvalidArgument(fmt::format("{} transition widths are given, but this filter takes {}",
                                      options.transition.size(),
                                      most_widths == 1 ? "one" : "one or two"));
  }
  if (!parts.empty()) {
    parts[0].transition = options.transition;
    parts[0].length = options.length;
  }
  if (!options.notch.empty() && !options.q) add_notches(options, parts);
  for (Part& part : parts) {
    if (part.length) *part.length |= 1U;
    // CatGT has no stop bands.
    const bool passes_a_band = part.shape != Shape::bandstop && part.shape != Shape::notch;
    if (options.method != DesignMethod::catgt || passes_a_band) part.method = options.method;
    part.window = options.window.value_or(Window::hamming);
    part.order = order_of(options);
    part.ripple_db = options.ripple.value_or(0);
    part.attenuation_db = options.attenuation.value_or(0);
  }
  if (options.q) {
    for (const double centre : notch_centres(options.notch)) {
      parts.push_back({.shape = Shape::notch,
                       .cutoffs = {centre, centre},
                       .method = DesignMethod::butter,
                       .q = options.q});
    }
  }
  if (options.anti_alias) {
    const Part edges = band_part(Shape::lowpass, "the anti-alias transition", *options.anti_alias);
    parts.push_back(
        {.cutoffs = {edges.cutoffs[0]}, .transition = {edges.cutoffs[1] - edges.cutoffs[0]}});
  }
  return parts;
}

std::vector<Part> parts_of(const DesignOptions& options, double rate) {
  std::vector<Part> parts = parts_of(options);
  if (parts.empty()) {
    throw InvalidArgument(
        "there is nothing to design: give a band, high-pass, low-pass, band-stop or notch");
  }
  check_rate(rate);
  for (const Part& part : parts) {
    if (part.cutoffs.back() < rate / 2) continue;
    throw RateTooLow(fmt::format(
        "{}: {} {:g} Hz is not below the Nyquist frequency, {:g} Hz at a rate of {:g} Hz",
        describe(part), part.shape == Shape::notch ? "its edge at" : "the cut-off at",
        part.cutoffs.back(), rate / 2, rate));
  }
  return parts;
}

SplitDesign split_design(const DesignOptions& options) {
  SplitDesign split{.fir = options};
  if (is_recursive(options.method)) {
    split = {.recursive = options};
    split.recursive.anti_alias.reset();
  } else if (options.q) {
    split.recursive = {.notch = std::exchange(split.fir.notch, {}),
                       .q = std::exchange(split.fir.q, std::nullopt)};
  }
  if (split.fir.has_cutoffs()) return split;
  split.fir = {.minimum_phase = options.minimum_phase};
  if (const std::optional<Band> edges = options.anti_alias) {
    split.fir.lowpass = edges->low;
    split.fir.transition = {edges->high - edges->low};
  }
  return split;
}

std::string describe(const Part& part) {
  const std::vector<double>& at = part.cutoffs;
  if (part.shape == Shape::lowpass) return fmt::format("low-pass {:g} Hz", at[0]);
  if (part.shape == Shape::highpass) return fmt::format("high-pass {:g} Hz", at[0]);
  if (part.shape == Shape::bandpass) return fmt::format("band-pass {:g}-{:g} Hz", at[0], at[1]);
  if (part.shape == Shape::bandstop) return fmt::format("band-stop {:g}-{:g} Hz", at[0], at[1]);
  std::vector<double> centres;
  for (std::size_t i = 0; i < at.size(); i += 2) centres.push_back((at[i] + at[i + 1]) / 2);
  return fmt::format("notch {:g} Hz", fmt::join(centres, ", "));
}

std::string_view method_name(DesignMethod method) noexcept {
  constexpr auto names = std::to_array<std::string_view>(
      {"mne", "eeglab", "butter", "catgt", "bessel", "cheby1", "cheby2", "ellip"});
  return names[static_cast<std::size_t>(method)];
}

void check_rate(double rate) {
  check_positive("the rate", rate);
}

void refuse_length(double taps) {
  const std::string count =
      taps < 1e15 ? with_commas(static_cast<std::uint64_t>(taps)) : fmt::format("{:.3g}", taps);
  throw InvalidArgument(fmt::format(
      "this filter needs about {} taps, past the limit of {}; make its narrowest transition "
      "wider, raise its lowest cut-off, or decimate the recording first",
      count, with_commas(max_taps)));
}

std::size_t checked_length(double taps) {
  if (!(taps <= static_cast<double>(max_taps))) refuse_length(taps);
  return static_cast<std::size_t>(taps);
}

void set_dc_gain(std::span<double> taps, double gain) {
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  const double shift = (gain - sum) / static_cast<double>(taps.size());
  for (double& tap : taps) tap += shift;
}

}  // namespace firth::dsp
