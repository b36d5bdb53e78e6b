#include "firth/design_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "firth/response.hpp"
#include "firth/taps_file.hpp"
#include "formats/output_files.hpp"
#include "formats/taps/recursive.hpp"
#include "pipeline/report/markup.hpp"
#include "pipeline/report/response_charts.hpp"

namespace firth {
namespace pipeline {
namespace {

std::string design_picture(const Taps& taps, double rate, const DesignOptions& designed_as,
                           const std::optional<Sections>& sections) {
  constexpr double heading_height = 60;
  const Timebase timebase{rate};
  const FilterFigures figures = figures_to_show(taps.filter(), timebase, designed_as);

  std::string title = designed_as.has_cutoffs() ? describe(designed_as)
                      : sections                ? "given sections"
                                                : "given taps";
  if (taps.filters() > 1) title += fmt::format(" (the first of {} filters)", taps.filters());
  title += fmt::format(" at a rate of {} Hz", readable(rate, 6));

  std::string subtitle =
      sections ? counted(sections->list().size(), "section") : with_commas(taps.length()) + " taps";
  for (const std::string& phrase : figure_phrases(figures, timebase)) subtitle += " · " + phrase;
  const Plotted plotted = !sections              ? Plotted::taps
                          : figures.linear_phase ? Plotted::sections_both_ways
                                                 : Plotted::sections;
  subtitle += " · " + (plotted == Plotted::sections_both_ways ? "run forward and backward"
                                                              : delay_phrase(figures, timebase));

  // A long line is set smaller, so that it fits. A letter is about half as wide as it is high.
  const auto heading = [](double y, const std::string& text, double size, std::string_view colour) {
    const double fitting = 2 * (picture_width - 90) / static_cast<double>(text.size());
    return svg_text(
        {70, y}, text,
        fmt::format(R"(font-size="{:.1f}" fill="{}")", std::min(size, fitting), colour));
  };
  return svg_picture(
      picture_width, heading_height + response_charts_height, title,
      heading(28, title, 18, ink::text) + heading(49, subtitle, 13, ink::faint_text) +
          response_charts(taps.filter(), timebase, figures, plotted, heading_height));
}

Taps section_rows(const Sections& sections) {
  std::vector<double> numbers;
  for (const auto& [b, a] : sections.list()) {
    numbers.insert(numbers.end(), {b[0], b[1], b[2], a[0], a[1], a[2]});
  }
  return Taps::per_channel(std::move(numbers), sections.list().size());
}

/// Throws if a file is the source, is the other file, or may not be written.
void check_design_files(const DesignFiles& files) {
  const std::string extension = lower_case(files.plot.extension().string());
  if (!extension.empty() && extension != ".svg") {
    throw InvalidArgument(fmt::format(
        "{}: the plot is an SVG picture; give it a name that ends in .svg", files.plot.string()));
  }
  formats::OutputFiles trial(files.overwrite);
  if (!files.source.empty()) trial.protect(files.source);
  for (const os::Path& path : {files.taps, files.plot}) {
    // Closing a named pipe again would tell its reader that nothing comes.
    if (!path.empty() && (path == "-" || !formats::is_stream(path))) trial.add(path);
  }
}

}  // namespace
}  // namespace pipeline

void save_design(const DesignFiles& files, const Taps& taps, double rate,
                 const DesignOptions& designed_as) {
  pipeline::check_design_files(files);
  formats::OutputFiles plot(files.overwrite);
  if (!files.plot.empty()) {
    plot.add(files.plot)
        .write(
            formats::bytes_of(pipeline::design_picture(taps, rate, designed_as, files.sections)));
  }
  if (!files.taps.empty() && files.sections) {
    formats::write_rows(files.taps, pipeline::section_rows(*files.sections), files.overwrite);
  } else if (!files.taps.empty()) {
    write_taps(files.taps, taps, files.overwrite);
  }
  plot.commit();
}

}  // namespace firth
