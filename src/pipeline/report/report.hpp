// The page of `firth filter --report`: one HTML file that needs no other, and runs no script.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "firth/design.hpp"
#include "firth/fir.hpp"
#include "pipeline/report/excerpts.hpp"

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

/// Channels of one rate that went through the same steps.
struct ReportGroup {
  std::optional<double> rate;  ///< Of the input.
  Taps taps;                   ///< Before ADC alignment. {1.0} if nothing was filtered.
  DesignOptions design;        ///< Whence the taps; no cut-offs if they were given.
  std::vector<ReportChannel> channels;
  Excerpts input;
  Excerpts output;
  std::string reference{};  ///< "median", "mean" or empty.
};

/// Every string is plain text, in UTF-8.
struct Report {
  std::string input;  ///< File names, as they are to be shown.
  std::string output;
  std::string taps_file;  ///< Empty unless taps were given.

  Phase phase = Phase::zero;
  bool minimum_phase = false;
  Pad pad = Pad::reflect;
  std::size_t decimate = 1;
  bool align_adc = false;

  std::vector<ReportGroup> groups;
  std::vector<std::string> copied_channels;
  std::vector<std::string> warnings;

  /// More rows for the table of settings, such as {"Device", "cpu (AVX2, 8 threads)"}.
  std::vector<std::pair<std::string, std::string>> facts;
};

[[nodiscard]] std::string report_page(const Report& report);

}  // namespace firth::pipeline
