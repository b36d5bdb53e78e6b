#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "commands.hpp"
#include "console.hpp"
#include "firth/design_files.hpp"
#include "firth/response.hpp"
#include "firth/taps_file.hpp"
#include "firth/words.hpp"

namespace firth::cli {
namespace {

/// A filter, and what is known about it.
struct Designed {
  Taps taps;
  double rate;
  std::string description;
  std::filesystem::path source;
  DesignOptions cutoffs{};  ///< None for a given filter.

  /// If they are asked for or given. The taps are then their response, as the phase runs them.
  std::optional<Sections> sections{};
};

/// The first few of `items` as text, then " Hz".
template <class Item, class Format>
std::string hertz_list(const std::vector<Item>& items, const Format& format) {
  constexpr std::size_t most = 12;
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) texts.push_back(format(items[i]));
  return fmt::format("{} Hz{}", fmt::join(texts, ", "),
                     items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

std::string frequency_text(double hertz) {
  return fmt::format("{:.{}g}", hertz, hertz < 1e6 ? 6 : 9);
}

std::string band_text(Band band) {
  if (band.low == band.high) return frequency_text(band.low);
  return frequency_text(band.low) + "-" + frequency_text(band.high);
}

std::string samples_as_time(double samples, double rate) {
  const double seconds = samples / rate;
  return seconds < 1 ? fmt::format("{:.4g} ms", 1000 * seconds) : fmt::format("{:.5g} s", seconds);
}

std::string ripple_text(const FilterFigures& figures) {
  if (!figures.ripple_db) return "no pass band";
  if (*figures.ripple_db == 0) return "none";
  return fmt::format("{:.3g} dB in {}", *figures.ripple_db,
                     hertz_list(figures.pass_bands, band_text));
}

std::string attenuation_text(const FilterFigures& figures) {
  if (!figures.attenuation_db) return "no stop band";
  const std::string where = hertz_list(figures.stop_bands, band_text);
  constexpr double rounding_db = 250;
  if (*figures.attenuation_db > rounding_db) return "complete at " + where;
  return fmt::format("{:.1f} dB in {}", *figures.attenuation_db, where);
}

std::string figures_text(const Designed& filter, const FilterFigures& figures) {
  std::string text;
  const auto line = [&text](std::string_view name, const std::string& value) {
    text += fmt::format("{:<13}{}\n", name, value);
  };
  const std::size_t length = filter.taps.length();
  line("filter", filter.description);
  if (filter.taps.filters() > 1) {
    line("filters", fmt::format("{}, one for each channel; the figures are the first one's",
                                filter.taps.filters()));
  }
  line("rate", fmt::format("{} Hz", filter.rate));
  if (filter.sections) {
    std::string_view name = "sections";
    for (const auto& [b, a] : filter.sections->list()) {
      line(std::exchange(name, ""),
           fmt::format("{:.9g} / {:.9g}", fmt::join(b, " "), fmt::join(a, " ")));
    }
  } else {
    line("length", fmt::format("{} taps ({})", length,
                               samples_as_time(static_cast<double>(length), filter.rate)));
  }
  if (figures.gain != 1) {
    line("peak gain", fmt::format("{:.6g}; the figures below are relative to it", figures.gain));
  }
  line("-6 dB at",
       figures.half_gain.empty() ? "no frequency" : hertz_list(figures.half_gain, frequency_text));
  line("ripple", ripple_text(figures));
  line("attenuation", attenuation_text(figures));
  if (filter.sections && figures.linear_phase) {
    line("delay", "none; the figures are those of running forward and backward");
    return text;
  }
  const std::string_view remark = !figures.linear_phase ? "on average; it varies with frequency"
                                  : length % 2 == 0
                                      ? "at every frequency; --phase zero leaves half a sample"
                                      : "at every frequency; --phase zero removes it";
  line("delay", fmt::format("{:.{}g} samples ({}) {}", figures.delay, figures.linear_phase ? 9 : 4,
                            samples_as_time(figures.delay, filter.rate), remark));
  return text;
}

Json figures_json(const Designed& filter, const FilterFigures& figures) {
  const auto bands = [](const std::vector<Band>& list) {
    Json pairs = Json::array();
    for (const Band band : list) pairs.push_back({band.low, band.high});
    return pairs;
  };
  const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json object;
  object["description"] = filter.description;
  object["rate"] = filter.rate;
  object["length"] = filter.taps.length();
  object["filters"] = filter.taps.filters();
  object["gain"] = figures.gain;
  object["minus_6_db_hz"] = figures.half_gain;
  object["pass_bands_hz"] = bands(figures.pass_bands);
  object["ripple_db"] = or_null(figures.ripple_db);
  object["stop_bands_hz"] = bands(figures.stop_bands);
  object["attenuation_db"] = or_null(figures.attenuation_db);
  object["delay_samples"] = figures.delay;
  object["delay_seconds"] = figures.delay / filter.rate;
  object["linear_phase"] = figures.linear_phase;
  if (!filter.sections) return object;
  if (figures.linear_phase) object["delay_samples"] = object["delay_seconds"] = 0.0;
  for (const auto& [b, a] : filter.sections->list()) {
    object["sections"].push_back({b[0], b[1], b[2], a[0], a[1], a[2]});
  }
  return object;
}

void check_design_usage(const DesignArguments& arguments, Style style) {
  const OptionValues& options = arguments.options;
  if ((arguments.output == "-" || arguments.plot == "-") && style == Style::json) {
    throw UsageError("--json and - cannot both have standard output");
  }
  check_usage([&] { validate(options.step.design); });
  const bool given = !options.step.taps_file.empty();
  const std::array ways{given, !options.step.iir_file.empty(),
                        options.step.design.has_cutoffs() || options.step.decimate > 1};
  if (std::ranges::count(ways, true) != 1) {
    throw UsageError(
        "give either cut-offs (--band, --highpass, --lowpass, --bandstop, --notch, --decimate) or "
        "--taps or --iir");
  }
  if (arguments.sections && given) throw UsageError("--sections needs a recursive filter");
  if (ways[1]) check_usage([&] { validate(options.step); });
  if (options.step.taps_scale && !given) throw UsageError("--taps-scale needs --taps");
  if (options.job.raw.rate && *options.job.raw.rate <= 0)
    throw UsageError("--rate must be above 0");
}

double required_rate(std::optional<double> rate) {
  if (!rate) throw UsageError("--rate is required: the number of samples per second");
  return *rate;
}

Designed designed_filter(const DesignArguments& arguments) {
  const JobStep& step = arguments.options.step;
  const double rate = required_rate(arguments.options.job.raw.rate);
  DesignOptions cutoffs = step.design;
  cutoffs.one_pass = step.phase == Phase::causal;
  cutoffs = with_anti_alias(rate, cutoffs, step.decimate);
  std::optional<Sections> sections;
  if (arguments.sections) sections = design_sections(rate, cutoffs);
  // run() then makes two passes of it.
  cutoffs.one_pass = cutoffs.one_pass || step.phase == Phase::filtfilt;
  return {design(rate, cutoffs), rate, describe(cutoffs), {}, cutoffs, std::move(sections)};
}

Designed given_sections(const OptionValues& options) {
  const SectionsFile file = read_sections(options.step.iir_file, options.job.raw.encoding);
  const double rate = required_rate(options.job.raw.rate ? options.job.raw.rate : file.rate);
  Taps taps = impulse_response(file.sections);
  if (options.step.phase == Phase::zero) taps = forward_and_backward(taps);
  return {taps, rate, printable_line(options.step.iir_file.string()), file.path, {}, file.sections};
}

Designed given_filter(const OptionValues& options) {
  const TapsFile file =
      read_taps(options.step.taps_file, options.step.taps_scale, options.job.raw.encoding);
  const double rate = required_rate(options.job.raw.rate ? options.job.raw.rate : file.rate);
  const std::string name = printable_line(options.step.taps_file.string());
  if (!options.step.design.minimum_phase) return {file.taps, rate, name, file.path};
  return {minimum_phase(file.taps), rate, name + " (minimum phase)", file.path};
}

}  // namespace

ExitStatus run(const DesignArguments& arguments, Style style) {
  check_design_usage(arguments, style);
  const OptionValues& options = arguments.options;
  Designed filter = !options.step.taps_file.empty()  ? given_filter(options)
                    : !options.step.iir_file.empty() ? given_sections(options)
                                                     : designed_filter(arguments);
  if (options.step.phase == Phase::filtfilt) filter.taps = forward_and_backward(filter.taps);
  const FilterFigures figures = measure(filter.taps.filter(), filter.rate, filter.cutoffs);
  save_design({.taps = arguments.output,
               .plot = arguments.plot,
               .source = filter.source,
               .overwrite = options.job.overwrite,
               .sections = filter.sections},
              filter.taps, filter.rate, filter.cutoffs);

  if (style == Style::json) {
    print_json(figures_json(filter, figures));
  } else if (arguments.output == "-" || arguments.plot == "-") {
    print_message(figures_text(filter, figures));
  } else {
    print(figures_text(filter, figures));
  }
  return ExitStatus::done;
}

}  // namespace firth::cli
