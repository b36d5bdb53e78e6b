#include "firth/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dsp/design/butterworth.hpp"
#include "dsp/design/fourier.hpp"
#include "dsp/design/parts.hpp"
#include "dsp/design/window_rules.hpp"

namespace firth {
namespace {

std::vector<double> taps_of_part(const dsp::Part& part, double rate) {
  if (part.method == DesignMethod::butter) return dsp::butterworth_taps(part, rate);
  if (part.method == DesignMethod::catgt) return dsp::catgt_taps(part, rate);
  return dsp::window_taps(dsp::plan_window_design(part, rate), rate);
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
  std::string text(dsp::method_name(options.method));
  if (dsp::has_order(options.method))
    return fmt::format("{}, order {}", text, dsp::order_of(options));
  if (!options.transition.empty()) {
    text += fmt::format(", transition {:g} Hz", fmt::join(options.transition, " Hz and "));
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
    std::vector<double> own = taps_of_part(part, rate);
    taps = taps.empty() ? std::move(own) : in_series(taps, own);
  }
  Taps linear(std::move(taps));
  return options.minimum_phase ? minimum_phase(linear) : std::move(linear);
}

std::string describe(const DesignOptions& options) {
  std::vector<std::string> parts;
  for (const dsp::Part& part : dsp::parts_of(options)) parts.push_back(dsp::describe(part));
  if (parts.empty()) return "no filter";
  if (options.anti_alias) parts.back().insert(0, "anti-alias ");
  return fmt::format("{} ({})", fmt::join(parts, ", "), describe_method(options));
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
