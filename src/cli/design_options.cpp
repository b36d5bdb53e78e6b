#include "design_options.hpp"

#include <utility>

namespace firth::cli {
namespace {

void declare_band(Options& options, std::string name, std::optional<Band>& band, std::string help) {
  const auto store = [&band](std::span<const std::string> edges) {
    band = Band{parse_number(edges[0]), parse_number(edges[1])};
  };
  options.custom(std::move(name), "LO HI", store, std::move(help));
}

auto store_numbers(std::vector<double>& target) {
  return [&target](std::span<const std::string> values) { target = parse_numbers(values[0]); };
}

auto store_count(std::optional<std::size_t>& target) {
  return [&target](std::span<const std::string> values) { target = parse_count(values[0]); };
}

}  // namespace

void declare_design_options(Options& options, DesignOptions& design) {
  options.heading("Designed taps");
  declare_band(options, "--band", design.band, "Pass LO to HI Hz");
  options.number("--highpass", "F", design.highpass, "Pass everything above F Hz");
  options.number("--lowpass", "F", design.lowpass, "Pass everything below F Hz");
  declare_band(options, "--bandstop", design.bandstop, "Pass everything but LO to HI Hz");
  options.custom("--notch", "F[,F...]", store_numbers(design.notch),
                 "Remove lines such as mains hum, alone or together with a band");
  options.choice(
      "--design", {"mne", "eeglab", "butter", "catgt"},
      [&design](std::size_t index) { design.method = static_cast<DesignMethod>(index); },
      "Whose rules to follow (default mne); butter is a Butterworth run forward and backward");
  options.custom("--transition", "HZ[,HZ]", store_numbers(design.transition),
                 "Width of the transitions, or of the lower and the upper one");
  options.custom("--length", "N", store_count(design.length), "Number of taps, made odd");
  options.choice(
      "--window", {"hamming", "hann", "blackman"},
      [&design](std::size_t index) { design.window = static_cast<Window>(index); },
      "Window (default hamming)");
  options.custom("--order", "N", store_count(design.order), "Order of butter (default 5)");
}

void check_design_options(const DesignOptions& design) {
  try {
    validate(design);
  } catch (const InvalidArgument& error) {
    throw UsageError(error.what());
  }
}

}  // namespace firth::cli
