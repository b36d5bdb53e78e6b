// The page of `firth filter --report`: one HTML file that needs no other, and runs no script.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dsp/plan/plan.hpp"
#include "firth/filter_file.hpp"
#include "pipeline/report/excerpts.hpp"
#include "pipeline/report/whole_response.hpp"

namespace firth::pipeline {

struct ReportChannel {
  /// The physical value of a sample that Excerpts saw is gain · sample + offset.
  struct Scale {
    double gain = 1;
    double offset = 0;
  };

  std::string name;
  std::string unit;  ///< Empty if unknown.
  Scale input;
  Scale output;
  ChannelCounts counts;
};

/// Channels of one rate that went through one chain.
struct ReportGroup {
  std::optional<double> rate;  ///< Of the input.
  double rate_ratio = 1;       ///< Output frames for each input frame.
  dsp::ChannelList sources;
  std::vector<ReportChannel> channels;
  Excerpts input;
  Excerpts output;
};

/// Every string is plain text, in UTF-8.
struct Report {
  std::string input;  ///< File names, as they are to be shown.
  std::string output;
  std::vector<std::string> taps_files;
  std::vector<Channel> input_channels;
  std::vector<ChannelSummary> outcomes;  ///< For each of those.

  /// As in the plan.
  std::vector<std::string> steps;
  std::vector<dsp::PlannedFilter> filters;
  std::vector<dsp::PlannedAction> actions;

  /// Only those that the picture of one filter does not already show.
  std::vector<FilterSeries> series;

  std::vector<ReportGroup> groups;
  std::vector<ChannelCounts> ungrouped;  ///< Of results that have no input to be compared with.
  std::vector<std::string> copied_channels;
  std::vector<std::string> warnings;

  /// More rows for the table of settings, such as {"Device", "cpu (AVX2, 8 threads)"}.
  std::vector<std::pair<std::string, std::string>> facts;
};

[[nodiscard]] std::string report_page(const Report& report);

/// A page in the style of reports, and any more `style`. `title` is plain text, and `body` markup.
[[nodiscard]] std::string html_page(std::string_view title, std::string_view style,
                                    std::string_view body);

}  // namespace firth::pipeline
