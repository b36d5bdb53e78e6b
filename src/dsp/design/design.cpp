#include "firth/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dsp/design/butterworth.hpp"
#include "dsp/design/fourier.hpp"
#include "dsp/design/parts.hpp"
#include "dsp/design/recursive.hpp"
#include "dsp/design/window_rules.hpp"

namespace firth {
namespace {

std::vector<double> taps_of_part(const dsp::Part& part, double rate) {
  if (part.method == DesignMethod::butter && !part.q) return dsp::butterworth_taps(part, rate);
  if (dsp::is_recursive(part.method)) {
    const Taps taps =
        forward_and_backward(impulse_response(Sections(dsp::sections_of(part, rate))));
    return {taps.filter().begin(), taps.filter().end()};
  }
  if (part.method == DesignMethod::catgt) return dsp::catgt_taps(part, rate);
  return dsp::window_taps(dsp::plan_window_design(part, rate), rate);
}

/// One symmetric filter that does what two do in turn.
std::vector<double> in_series(std::span<const double> first, std::span<const double> second) {
  const std::size_t length =
      dsp::checked_length(static_cast<double>(first.size() + second.size() - 1));
  std::vector<double> taps = dsp::convolve(first, second);
  // Rounding leaves the halves a little different.
  std::copy_n(taps.begin(), length / 2, taps.rbegin());
  return taps;
}

/// A design whose recursive parts are run forward only.
Taps one_pass_design(double rate, const DesignOptions& options) {
  const auto [recursive, fir] = dsp::split_design(options);
  Taps response = impulse_response(design_sections(rate, recursive));
  if (!fir.has_cutoffs()) return response;
  return dsp::convolve(response.filter(), design(rate, fir).filter());
}

std::string describe_method(const DesignOptions& options) {
  std::string text(dsp::method_name(options.method));
  if (dsp::has_order(options.method)) text += fmt::format(", order {}", dsp::order_of(options));
  if (options.ripple) text += fmt::format(", ripple {:g} dB", *options.ripple);
  if (options.attenuation) text += fmt::format(", attenuation {:g} dB", *options.attenuation);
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
  const std::vector<dsp::Part> parts = dsp::parts_of(options, rate);
  if (options.one_pass && dsp::has_recursive_part(options)) return one_pass_design(rate, options);
  std::vector<double> taps;
  for (const dsp::Part& part : parts) {
    std::vector<double> own = taps_of_part(part, rate);
    taps = taps.empty() ? std::move(own) : in_series(taps, own);
  }
  Taps linear(std::move(taps));
  return options.minimum_phase ? minimum_phase(linear) : std::move(linear);
}

Taps forward_and_backward(const Taps& taps) {
  std::vector<double> all;
  for (std::size_t row = 0; row < taps.filters(); ++row) {
    const std::span<const double> forward = taps.filter(row);
    const std::vector<double> both =
        in_series(forward, std::vector<double>(forward.rbegin(), forward.rend()));
    all.insert(all.end(), both.begin(), both.end());
  }
  return Taps::per_channel(std::move(all), taps.filters());
}

std::string describe(const DesignOptions& options) {
  const std::vector<dsp::Part> all = dsp::parts_of(options);
  if (all.empty()) return "no filter";
  std::vector<std::string> parts;
  for (const dsp::Part& part : all) {
    parts.push_back(dsp::describe(part) + (part.q ? fmt::format(" with Q {:g}", *part.q) : ""));
  }
  if (options.anti_alias) parts.back().insert(0, "anti-alias ");
  if (all.front().q) return fmt::to_string(fmt::join(parts, ", "));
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
