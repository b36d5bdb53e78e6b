#include "firth/design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dsp/design/butterworth.hpp"
#include "dsp/design/fourier.hpp"
#include "dsp/design/parts.hpp"
#include "dsp/design/window_rules.hpp"

namespace firth {
namespace {

std::vector<double> taps_of_part(const dsp::Part& part, double rate, const DesignOptions& options) {
  if (options.method == DesignMethod::butter) {
    return dsp::butterworth_taps(part, rate,
                                 options.order.value_or(dsp::default_butterworth_order));
  }
  return dsp::window_taps(dsp::plan_window_design(part, rate, options), rate);
}

/// One filter that does what two symmetric ones do in turn.
std::vector<double> in_series(std::span<const double> first, std::span<const double> second) {
  const std::size_t length =
      dsp::checked_length(static_cast<double>(first.size() + second.size() - 1));
  std::vector<double> taps = dsp::convolve(first, second);
  // Rounding leaves the halves a little different.
  std::copy_n(taps.begin(), length / 2, taps.rbegin());
  return taps;
}

std::string describe_method(const DesignOptions& options) {
  if (options.method == DesignMethod::butter) {
    return fmt::format("butter, order {}", options.order.value_or(dsp::default_butterworth_order));
  }
  std::string text = options.method == DesignMethod::mne ? "mne" : "eeglab";
  for (std::size_t i = 0; i < options.transition.size(); ++i) {
    text += fmt::format("{} {:g} Hz", i == 0 ? ", transition" : " and", options.transition[i]);
  }
  if (options.length) text += fmt::format(", length {}", *options.length | 1U);
  if (options.window == Window::hann) text += ", hann";
  if (options.window == Window::blackman) text += ", blackman";
  if (options.minimum_phase) text += ", minimum phase";
  return text;
}

}  // namespace

void validate(const DesignOptions& options) {
  (void)dsp::parts_of(options);
}

Taps design(double rate, const DesignOptions& options) {
  std::vector<double> taps;
  for (const dsp::Part& part : dsp::parts_of(options, rate)) {
    std::vector<double> own = taps_of_part(part, rate, options);
    taps = taps.empty() ? std::move(own) : in_series(taps, own);
  }
  Taps linear(std::move(taps));
  return options.minimum_phase ? minimum_phase(linear) : std::move(linear);
}

std::string describe(const DesignOptions& options) {
  std::string text;
  for (const dsp::Part& part : dsp::parts_of(options)) {
    text += (text.empty() ? "" : ", ") + dsp::describe(part);
  }
  return text.empty() ? "no filter" : fmt::format("{} ({})", text, describe_method(options));
}

DesignOptions anti_alias(double rate, std::size_t factor) {
  dsp::check_rate(rate);
  if (factor < 2) {
    throw InvalidArgument(fmt::format("decimating by {} needs no anti-alias filter", factor));
  }
  const double new_rate = rate / static_cast<double>(factor);
  return {.lowpass = 2 * new_rate / 5, .transition = {new_rate / 10}};
}

}  // namespace firth
