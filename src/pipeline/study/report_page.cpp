#include "pipeline/study/report_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "pipeline/report/chart.hpp"
#include "pipeline/report/markup.hpp"
#include "pipeline/report/signal_charts.hpp"
#include "pipeline/study/outliers.hpp"

namespace firth::pipeline {
namespace {

constexpr std::string_view study_style = R"(
body { max-width: 1180px; }
a { color: #1665b0; text-decoration: none; }
a:hover { text-decoration: underline; }
.study { width: 100%; font-variant-numeric: tabular-nums; }
.study th, .study td { padding: .2rem .5rem; text-align: right; white-space: nowrap; }
.study .text { text-align: left; white-space: normal; }
.study thead { position: sticky; top: 0; background: #fff; box-shadow: 0 1px #c9ced6; }
.study thead th { vertical-align: bottom; }
.study tbody tr { border-bottom: 1px solid #edf0f3; scroll-margin-top: 5rem; }
.study tbody tr:hover, .study tr:target { background: #f3f7fb; }
.study tbody .text:nth-child(2) { min-width: 11rem; }
.study details { width: 17rem; color: #5b6472; }
.study summary { margin: 0; color: #a8480a; white-space: nowrap; overflow: hidden;
                 text-overflow: ellipsis; }
.faint { color: #5b6472; font-weight: normal; }
.failed { color: #b3261e; }
)";

// A figure that recordings are compared by.
struct StudyColumn {
  std::string_view name;
  OutlierRule rule;
  double (*value)(const RecordingFigures&);
};

constexpr auto study_columns = std::to_array<StudyColumn>({
    {"length", OutlierRule::length, [](const RecordingFigures& x) { return x.seconds; }},
    {"rate", OutlierRule::setting, [](const RecordingFigures& x) { return x.rate; }},
    {"channels", OutlierRule::setting, [](const RecordingFigures& x) { return x.channels; }},
    {"bad channels", OutlierRule::count,
     [](const RecordingFigures& x) { return static_cast<double>(x.bad_channels.size()); }},
    {"mains before", OutlierRule::level, [](const RecordingFigures& x) { return x.mains[0]; }},
    {"mains after", OutlierRule::level, [](const RecordingFigures& x) { return x.mains[1]; }},
    {"drift before", OutlierRule::level, [](const RecordingFigures& x) { return x.drift[0]; }},
    {"drift after", OutlierRule::level, [](const RecordingFigures& x) { return x.drift[1]; }},
});
constexpr std::size_t rate_column = 1;
constexpr std::size_t bad_column = 3;
constexpr std::size_t mains_column = 4;
constexpr std::size_t drift_column = 6;

constexpr std::size_t most_open_findings = 12;
constexpr std::size_t most_bad_names = 4;

// "0:45" or "1:02:30", and under ten seconds as in "2.5 s".
std::string clock_length(double seconds) {
  if (seconds < 10 || seconds > 1e9) return readable(seconds, 2) + " s";
  const auto whole = std::llround(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string figure_text(std::size_t column, double value) {
  if (!std::isfinite(value)) return "–";
  const OutlierRule rule = study_columns.at(column).rule;
  if (rule == OutlierRule::length) return clock_length(value);
  if (rule != OutlierRule::level) return readable(value, 6);
  const int decimals = value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return value < 0.01 && value > 0 ? fmt::format("{:.1g}", value)
                                   : fmt::format("{:.{}f}", value, decimals);
}

// Every byte that could mean something in an address is written as its number.
std::string link_target(const os::Path& path) {
  std::string target;
  for (const char8_t byte : path.generic_u8string()) {
    const auto letter = static_cast<char>(byte);
    const bool is_plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                          (letter >= '-' && letter <= '9') || letter == '_';
    target += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", unsigned{byte});
  }
  return target;
}

class StudyPage {
 public:
  explicit StudyPage(std::span<const StudyRow> rows) {
    std::map<std::string, std::size_t> units;
    for (const StudyRow& row : rows) {
      (row.is_recording ? recordings_ : others_).push_back(&row);
      if (row.figures && ++units[row.figures->unit] > units[unit_]) unit_ = row.figures->unit;
    }
    for (std::size_t column = 0; column < study_columns.size(); ++column) {
      std::vector<double> values;
      for (const StudyRow* row : recordings_) values.push_back(comparable(*row, column));
      ranges_.push_back(usual_range(values, study_columns.at(column).rule));
    }
  }

  [[nodiscard]] std::string body(std::string_view command) const {
    return fmt::format(
        "<h1>Study report</h1>\n<p class=\"note\">{}</p>\n<p><code>{}</code></p>\n{}{}"
        "<h2>Recordings</h2>\n{}{}",
        totals(), escaped(command), findings(), charts(), table(), other_files());
  }

 private:
  // Levels in another unit than most have are shown, but not compared.
  [[nodiscard]] double comparable(const StudyRow& row, std::size_t column) const {
    const StudyColumn& kind = study_columns.at(column);
    if (!row.figures || (kind.rule == OutlierRule::level && row.figures->unit != unit_)) return NAN;
    return kind.value(*row.figures);
  }

  [[nodiscard]] bool is_outlier(const StudyRow& row, std::size_t column) const {
    return ranges_[column].excludes(comparable(row, column));
  }

  [[nodiscard]] std::vector<std::string> oddities(const StudyRow& row) const {
    std::vector<std::string> found;
    for (std::size_t column = 0; column < study_columns.size(); ++column) {
      if (!is_outlier(row, column)) continue;
      const bool is_level = study_columns.at(column).rule == OutlierRule::level;
      const std::string unit = column == rate_column        ? " Hz"
                               : is_level && !unit_.empty() ? ' ' + unit_
                                                            : "";
      found.push_back(fmt::format("{} <b>{}</b> <span class=\"faint\">(median {})</span>",
                                  study_columns.at(column).name,
                                  escaped(figure_text(column, comparable(row, column)) + unit),
                                  figure_text(column, ranges_[column].median)));
    }
    return found;
  }

  [[nodiscard]] std::string totals() const {
    std::size_t failed = 0;
    std::size_t outliers = 0;
    std::size_t warned = 0;
    double seconds = 0;
    for (const StudyRow* row : recordings_) {
      failed += row->outcome == FileOutcome::failed ? 1 : 0;
      outliers += oddities(*row).empty() ? 0 : 1;
      if (!row->figures) continue;
      warned += row->figures->warnings.empty() ? 0 : 1;
      seconds += std::fmax(row->figures->seconds, 0);
    }
    const auto tally = [](std::size_t count, std::string_view state) {
      if (count == 0) return fmt::format("none {}", state);
      return fmt::format("<span class=\"flagged\">{} {}</span>", count, state);
    };
    return fmt::format("{} · {} in all · {} · {} · {}", counted(recordings_.size(), "recording"),
                       clock_length(seconds), tally(failed, "failed"),
                       tally(outliers, "with outliers"), tally(warned, "with warnings"));
  }

  // Failures come first.
  [[nodiscard]] std::string findings() const {
    std::vector<std::string> lines;
    const auto add = [&](const StudyRow& row, const std::string& text) {
      lines.push_back(
          fmt::format("<tr><th>{0}</th><th><a href=\"#row-{0}\">{1}</a></th><td>{2}</td></tr>\n",
                      row.number, escaped(row.name), text));
    };
    for (const StudyRow* row : recordings_) {
      if (row->outcome != FileOutcome::failed) continue;
      add(*row, "<b class=\"failed\">failed</b>: " + escaped(row->reason));
    }
    for (const StudyRow* row : recordings_) {
      const std::vector<std::string> odd = oddities(*row);
      if (!odd.empty()) add(*row, fmt::to_string(fmt::join(odd, "; ")));
    }
    if (lines.empty()) return "";
    const std::span<const std::string> open =
        std::span(lines).first(std::min(lines.size(), most_open_findings));
    std::string html =
        fmt::format("<h2>Failures and outliers</h2>\n<table>\n{}</table>\n", fmt::join(open, ""));
    if (lines.size() == open.size()) return html;
    return html + fmt::format("<details><summary>{} more</summary><table>\n{}</table></details>\n",
                              lines.size() - open.size(),
                              fmt::join(std::span(lines).subspan(open.size()), ""));
  }

  // Of the column `before` and the next. It is empty if nothing was measured.
  [[nodiscard]] std::string level_chart(std::size_t before, const std::string& title,
                                        Box area) const {
    std::vector<double> levels;
    for (const StudyRow* row : recordings_) {
      levels.insert(levels.end(), {comparable(*row, before), comparable(*row, before + 1)});
    }
    if (std::ranges::none_of(levels, [](double level) { return level > 0; })) return "";
    Axis height = level_axis(levels, unit_.empty() ? "RMS" : fmt::format("RMS ({})", unit_));
    height.high *= 2;  // Room for a label.
    const auto last = static_cast<double>(recordings_.back()->number);
    const double margin = std::max(0.5, last / 60);
    Chart chart(area, title, {1 - margin, last + margin, "Recording", Axis::Kind::whole_numbers},
                height);
    const double radius = recordings_.size() > 100 ? 2 : 3.5;
    std::size_t labels = 0;
    for (const std::size_t column : {before, before + 1}) {
      for (const StudyRow* row : recordings_) {
        const double level = comparable(*row, column);
        if (std::isnan(level)) continue;
        const Point point{static_cast<double>(row->number), std::max(level, height.low)};
        if (is_outlier(*row, column)) {
          chart.dot(point, ink::notice, radius + 2);
          if (++labels <= most_open_findings)
            chart.label(point, std::to_string(row->number), ink::notice);
        }
        chart.dot(point, column == before ? ink::original : ink::result, radius);
      }
    }
    chart.legend("before", ink::original);
    chart.legend("after", ink::result);
    return chart.svg();
  }

  [[nodiscard]] std::string charts() const {
    const std::string both = level_chart(mains_column, "Mains", {65, 30, 505, 230}) +
                             level_chart(drift_column, "Drift", {660, 30, 505, 230});
    if (both.empty()) return "";
    return fmt::format(
        "<h2>Mains and drift</h2>\n{}<p class=\"note\">Mains is the RMS in a band 1.5 Hz wide at "
        "50 or 60 Hz, whichever is stronger in the input. Drift is the standard deviation of the "
        "means of single seconds. Each is the median of a sample of good channels, from seconds "
        "across the recording. Outliers have a ring.</p>\n",
        svg_picture(1180, 310, "Mains and drift in each recording", both));
  }

  [[nodiscard]] std::string figure_cell(const StudyRow& row, std::size_t column) const {
    const RecordingFigures& figures = *row.figures;
    const double value = study_columns.at(column).value(figures);
    std::string text = figure_text(column, value);
    if (study_columns.at(column).rule == OutlierRule::level && figures.unit != unit_ &&
        std::isfinite(value)) {
      text += fmt::format(" <span class=\"faint\">{}</span>",
                          figures.unit.empty() ? "(no unit)" : escaped(figures.unit));
    }
    if (const std::vector<std::string>& bad = figures.bad_channels; column == bad_column) {
      const std::span<const std::string> shown =
          std::span(bad).first(std::min(bad.size(), most_bad_names));
      text = bad.empty() ? "" : escaped(fmt::to_string(fmt::join(shown, ", ")));
      if (bad.size() > shown.size()) text += fmt::format(" and {} more", bad.size() - shown.size());
    }
    const std::string classes = fmt::format("{}{}", column == bad_column ? "text" : "",
                                            is_outlier(row, column) ? " flagged outlier" : "");
    const std::string frequency =
        column != mains_column ? ""
                               : fmt::format("<td class=\"faint\">{}</td>",
                                             figure_text(rate_column, figures.mains_frequency));
    return fmt::format("{}<td{}>{}</td>", frequency,
                       classes.empty() ? "" : " class=\"" + classes + '"', text);
  }

  [[nodiscard]] std::string table_row(const StudyRow& row) const {
    std::string html = fmt::format(
        "<tr id=\"row-{0}\"><td class=\"faint\">{0}</td><td class=\"text\">", row.number);
    if (!row.figures) {
      const bool has_failed = row.outcome == FileOutcome::failed;
      return html + fmt::format("{}</td><td class=\"text {}\" colspan=\"10\">{}{}</td></tr>\n",
                                escaped(row.name), has_failed ? "failed" : "faint",
                                has_failed ? "Failed: " : "", escaped(row.reason));
    }
    html += fmt::format("<a href=\"{}\">{}</a></td>", link_target(row.page), escaped(row.name));
    for (std::size_t column = 0; column < study_columns.size(); ++column)
      html += figure_cell(row, column);
    std::string warnings;
    for (const std::string& warning : row.figures->warnings)
      warnings += "<p>" + escaped(warning) + "</p>";
    if (!warnings.empty()) {
      const std::vector<std::string>& all = row.figures->warnings;
      warnings = fmt::format("<details><summary>{}{}</summary>{}</details>",
                             all.size() > 1 ? fmt::format("({}) ", all.size()) : "",
                             escaped(all.front()), warnings);
    }
    return html + fmt::format("<td class=\"text\">{}</td></tr>\n", warnings);
  }

  [[nodiscard]] std::string table() const {
    std::string html = fmt::format(
        "<table class=\"study\"><thead><tr><th></th><th "
        "class=\"text\">Recording</th><th>Length</th>"
        "<th>Rate<br>(Hz)</th><th>Channels</th><th class=\"text\">Bad "
        "channels</th><th>Mains<br>(Hz)</th>"
        "<th>Mains{0}<br>before</th><th>after</th><th>Drift{0}<br>before</th><th>after</th>"
        "<th class=\"text\">Warnings</th></tr></thead><tbody>\n",
        unit_.empty() ? "" : escaped(" (" + unit_ + ')'));
    for (const StudyRow* row : recordings_) html += table_row(*row);
    return html +
           "</tbody></table>\n<p class=\"note\">Outliers are marked. A report names no folder: the "
           "numbers are those that the command prints beside each path.</p>\n";
  }

  [[nodiscard]] std::string other_files() const {
    std::string rows;
    for (const StudyRow* row : others_) {
      rows += fmt::format("<tr><th>{}</th><th>{}</th><td>{}</td></tr>\n", row->number,
                          escaped(row->name), escaped(row->reason));
    }
    if (rows.empty()) return "";
    return fmt::format("<details><summary>{} skipped</summary><table>\n{}</table></details>\n",
                       counted(others_.size(), "other file"), rows);
  }

  std::vector<const StudyRow*> recordings_;
  std::vector<const StudyRow*> others_;
  std::string unit_;  // That of most recordings' levels.
  std::vector<UsualRange> ranges_;
};

}  // namespace

std::string study_page(std::span<const StudyRow> rows, std::string_view command) {
  return html_page("Study report", study_style, StudyPage(rows).body(command));
}

}  // namespace firth::pipeline
