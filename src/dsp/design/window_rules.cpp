// Lengths come from rounding quotients that are often whole or half numbers, where the last bit
// decides. So the arithmetic here keeps the order of operations of the tool that it follows.
#include "dsp/design/window_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "dsp/design/sinc.hpp"

namespace firth::dsp {
namespace {

/// A window's transition width times its duration.
double width_factor(Window window) {
  if (window == Window::hamming) return 3.3;
  return window == Window::hann ? 3.1 : 5.0;
}

/// Both tools' default: a quarter of the frequency, at least 2 Hz, and no more than there is room.
double default_width(double frequency, double room) {
  return std::min(std::max(frequency / 4, 2.0), room);
}

bool stops_a_band(const Part& part) {
  return part.shape == Shape::bandstop || part.shape == Shape::notch;
}

double half_the_band(const Part& part) {
  return (part.cutoffs[1] - part.cutoffs[0]) / 2;
}

Edge edge_at(const Part& part, std::size_t index, double width) {
  const double pass = part.cutoffs[index];
  return {pass, part.rises_at(index) ? pass - width : pass + width};
}

/// Throws unless each transition lies between 0 Hz and Nyquist, and clear of the next one.
void check_edges(const Part& part, const std::vector<Edge>& edges, double rate) {
  const double rounding = 1e-12 * rate;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto complaint = [&](const std::string& problem) {
      return fmt::format("{}: a transition of {:g} Hz at {:g} Hz {}; make it narrower",
                         describe(part), std::abs(edges[i].pass - edges[i].stop), edges[i].pass,
                         problem);
    };
    if (i > 0 && edges[i].stop < edges[i - 1].stop - rounding) {
      throw InvalidArgument(complaint("overlaps the one at the other edge"));
    }
    if (stops_a_band(part)) continue;
    if (edges[i].stop < -rounding) throw InvalidArgument(complaint("reaches below 0 Hz"));
    if (edges[i].stop > (rate / 2) + rounding) {
      throw RateTooLow(complaint(fmt::format("reaches past Nyquist, {:g} Hz", rate / 2)));
    }
  }
}

std::vector<double> mne_widths(const Part& part, double rate) {
  const std::vector<double>& cutoffs = part.cutoffs;
  if (part.transition.size() == cutoffs.size()) return part.transition;
  if (!part.transition.empty()) return std::vector<double>(cutoffs.size(), part.transition[0]);

  const double lower = default_width(cutoffs.front(), cutoffs.front());
  const double upper = default_width(cutoffs.back(), (rate / 2) - cutoffs.back());
  if (cutoffs.size() == 1) return {part.shape == Shape::highpass ? lower : upper};
  if (part.shape == Shape::bandpass || lower + upper <= cutoffs[1] - cutoffs[0]) {
    return {lower, upper};
  }
  // MNE refuses a stop band that is too narrow for its own default widths. EEGLAB's always fit.
  const double fitting = default_width(half_the_band(part), half_the_band(part));
  return {fitting, fitting};
}

std::size_t mne_edge_length(Edge edge, double rate, Window window) {
  const double nyquist = rate / 2;
  const double width = std::abs((edge.pass / nyquist) - (edge.stop / nyquist)) / 2;
  return checked_length(std::nearbyint(width_factor(window) / width)) | 1U;
}

/// The widest transition that fits beside every cut-off.
double widest_transition(const Part& part, double rate) {
  if (stops_a_band(part)) return half_the_band(part);
  const double below = part.cutoffs.front();
  const double above = (rate / 2) - part.cutoffs.back();
  if (part.shape == Shape::bandpass) return std::min(below, above);
  return part.shape == Shape::highpass ? below : above;
}

WindowPlan plan_mne(const Part& part, double rate, Window window) {
  const std::vector<double> widths = mne_widths(part, rate);
  WindowPlan plan{.window = window};
  for (std::size_t i = 0; i < widths.size(); ++i) {
    Edge edge = edge_at(part, i, widths[i]);
    if (stops_a_band(part)) {
      // MNE goes one width outward and back again, which can change the last bit.
      const double outward = part.rises_at(i) ? widths[i] : -widths[i];
      edge.pass = (edge.pass + outward) - outward;
    }
    plan.edges.push_back(edge);
  }
  check_edges(part, plan.edges, rate);

  const double narrowest = std::ranges::min(widths);
  plan.length = checked_length(std::ceil(width_factor(window) / narrowest * rate)) | 1U;
  for (const Edge edge : plan.edges)
    plan.edge_lengths.push_back(mne_edge_length(edge, rate, window));

  const std::size_t needed = std::ranges::max(plan.edge_lengths);
  plan.length = part.length.value_or(std::max(plan.length, needed));
  if (plan.length < needed) {
    const double width = 1.005 * width_factor(window) * rate / static_cast<double>(plan.length);
    throw InvalidArgument(fmt::format(
        "{}: a length of {} is too short for a transition of {:g} Hz, which needs {} taps; give a "
        "greater length{}",
        describe(part), with_commas(plan.length), narrowest, with_commas(needed),
        width < widest_transition(part, rate)
            ? fmt::format(", or a transition of {:.3g} Hz or more", width)
            : ""));
  }
  return plan;
}

/// The even number of taps, less one, that a transition of this width needs.
std::size_t eeglab_order(double width, double rate, Window window) {
  return checked_length((std::ceil(width_factor(window) / (width / rate) / 2) * 2) + 1) - 1;
}

std::vector<Edge> eeglab_edges(const Part& part, double width) {
  std::vector<Edge> edges;
  for (std::size_t i = 0; i < part.cutoffs.size(); ++i) edges.push_back(edge_at(part, i, width));
  return edges;
}

std::size_t eeglab_length(const Part& part, double rate, Window window) {
  const double room = widest_transition(part, rate);
  if (part.length) {
    // EEGLAB lets a short filter's transitions spill over, as long as their middles have room.
    const std::size_t shortest = eeglab_order(2 * room, rate, window) + 1;
    if (*part.length >= shortest) return *part.length;
    throw InvalidArgument(fmt::format(
        "{}: a length of {} is too short; the eeglab design needs {} taps, and better {}",
        describe(part), with_commas(*part.length), with_commas(shortest),
        with_commas(eeglab_order(room, rate, window) + 1)));
  }
  const double width = part.transition.empty()
                           ? default_width(stops_a_band(part) ? room : part.cutoffs[0], room)
                           : part.transition[0];
  check_edges(part, eeglab_edges(part, width), rate);
  return eeglab_order(width, rate, window) + 1;
}

WindowPlan plan_eeglab(const Part& part, double rate, Window window) {
  const std::size_t length = eeglab_length(part, rate, window);
  const double width = width_factor(window) / static_cast<double>(length - 1) * rate;
  return {.edges = eeglab_edges(part, width),
          .edge_lengths = std::vector<std::size_t>(part.cutoffs.size(), length),
          .length = length,
          .window = window};
}

}  // namespace

WindowPlan plan_window_design(const Part& part, double rate) {
  return part.method == DesignMethod::mne ? plan_mne(part, rate, part.window)
                                          : plan_eeglab(part, rate, part.window);
}

// From Nyquist down: a low-pass is added where a pass band ends, and taken away where one begins.
std::vector<double> window_taps(const WindowPlan& plan, double rate) {
  const auto rises = [](Edge edge) { return edge.stop < edge.pass; };
  std::vector<double> taps(plan.length);
  if (rises(plan.edges.back())) taps[plan.length / 2] = 1;
  for (std::size_t i = plan.edges.size(); i-- > 0;) {
    const Edge edge = plan.edges[i];
    const std::vector<double> lowpass =
        sinc_lowpass((edge.pass + edge.stop) / rate, plan.edge_lengths[i], plan.window);
    const std::size_t first = (plan.length - lowpass.size()) / 2;
    const double sign = rises(edge) ? -1 : 1;
    for (std::size_t k = 0; k < lowpass.size(); ++k) taps[first + k] += sign * lowpass[k];
  }
  return taps;
}

}  // namespace firth::dsp
