#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "command.hpp"
#include "console.hpp"
#include "design_options.hpp"
#include "firth/design_files.hpp"
#include "firth/response.hpp"
#include "firth/taps_file.hpp"

namespace firth::cli {
namespace {

/// A filter, and what is known about it.
struct Designed {
  Taps taps;
  double rate;
  std::string description;
  std::filesystem::path source;
};

/// The first few of `items` as text, then " Hz".
template <class Item, class Format>
std::string hertz_list(const std::vector<Item>& items, const Format& format) {
  constexpr std::size_t most = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) {
    text += (i == 0 ? "" : ", ") + format(items[i]);
  }
  if (items.size() > most) return fmt::format("{} Hz and {} more", text, items.size() - most);
  return text + " Hz";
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
  line("length", fmt::format("{} taps ({})", length,
                             samples_as_time(static_cast<double>(length), filter.rate)));
  if (figures.gain != 1) {
    line("peak gain", fmt::format("{:.6g}; the figures below are relative to it", figures.gain));
  }
  line("-6 dB at",
       figures.half_gain.empty() ? "no frequency" : hertz_list(figures.half_gain, frequency_text));
  line("ripple", ripple_text(figures));
  line("attenuation", attenuation_text(figures));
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
  return object;
}

class DesignCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.number("--rate", "HZ", rate_, "Samples per second (required, unless --taps gives it)");
    options.choice(
        "--phase", {"causal", "zero", "minimum"},
        [this](std::size_t index) { design_.minimum_phase = index == 2; },
        "minimum gives the same magnitude with the least delay;\ncausal and zero share their taps");
    declare_design_options(options, design_);
    options.heading("Given taps");
    options.text("--taps", "FILE[:VARIABLE]", taps_name_,
                 "Measure, plot or convert these instead of designing");
    options.number("--taps-scale", "X", taps_scale_, "Multiply the taps by X");
    options.text("--encoding", "NAME", encoding_, "Of a text file (default utf-8)");
    options.heading("Output");
    options.text("-o,--output", "TAPS", output_,
                 "Save the taps as .npy, .csv or text; - is standard output");
    options.text("--plot", "F.svg", plot_, "Plot magnitude, impulse response and group delay");
    options.flag("--force", force_, "Replace files that exist");
  }

  ExitStatus run(Style style) override {
    const bool takes_standard_output = output_ == "-" || plot_ == "-";
    if (takes_standard_output && style == Style::json) {
      throw UsageError("--json and - cannot both have standard output");
    }
    check_design_options(design_);
    if (taps_name_.empty() != design_.has_cutoffs()) {
      throw UsageError(
          "give either cut-offs (--band, --highpass, --lowpass, --bandstop, --notch) or --taps");
    }
    if (taps_scale_ && taps_name_.empty()) throw UsageError("--taps-scale needs --taps");
    if (rate_ && *rate_ <= 0) throw UsageError("--rate must be above 0");

    const Designed filter = taps_name_.empty() ? designed() : given();
    const FilterFigures figures = measure(filter.taps.filter(), filter.rate, design_);
    save_design({.taps = output_,
                 .plot = plot_,
                 .source = filter.source,
                 .overwrite = force_ ? Overwrite::replace : Overwrite::refuse},
                filter.taps, filter.rate, design_);

    if (style == Style::json) {
      print_json(figures_json(filter, figures));
    } else if (takes_standard_output) {
      print_message(figures_text(filter, figures));
    } else {
      print(figures_text(filter, figures));
    }
    return ExitStatus::done;
  }

 private:
  [[nodiscard]] double rate_or(std::optional<double> from_file) const {
    if (!rate_ && !from_file)
      throw UsageError("--rate is required: the number of samples per second");
    return rate_ ? *rate_ : *from_file;
  }

  [[nodiscard]] Designed designed() const {
    const double rate = rate_or(std::nullopt);
    return {design(rate, design_), rate, describe(design_), {}};
  }

  [[nodiscard]] Designed given() const {
    const TapsFile file = read_taps(taps_name_, taps_scale_, encoding_);
    const double rate = rate_or(file.rate);
    if (!design_.minimum_phase) return {file.taps, rate, taps_name_, file.path};
    return {minimum_phase(file.taps), rate, taps_name_ + " (minimum phase)", file.path};
  }

  std::optional<double> rate_;
  DesignOptions design_;
  std::string taps_name_;
  std::optional<double> taps_scale_;
  std::string encoding_;
  std::string output_;
  std::string plot_;
  bool force_ = false;
};

}  // namespace

CommandEntry design_command() {
  return {"design", "Design a filter, print its figures, save its taps and plot it",
          "firth design --rate 1000 --band 1 40 --notch 50 -o taps.txt --plot filter.svg",
          []() -> std::unique_ptr<Command> { return std::make_unique<DesignCommand>(); }};
}

}  // namespace firth::cli
