// The figures of one recording that a study's report compares. They are kept beside its page.
#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file.hpp"
#include "pipeline/report/report.hpp"

namespace firth::pipeline {

/// In the order of Side. Each is NaN if it could not be measured.
using BeforeAndAfter = std::array<double, 2>;

struct RecordingFigures {
  double seconds = NAN;
  double rate = NAN;  ///< The highest of the input's signals.
  double channels = 0;
  std::vector<std::string> bad_channels{};
  std::vector<std::string> warnings{};

  /// The medians of what Interference measures, over some good channels of the main kind.
  std::string unit{};
  double mains_frequency = NAN;  ///< The one that is stronger in the input.
  BeforeAndAfter mains = {NAN, NAN};
  BeforeAndAfter drift = {NAN, NAN};
};

[[nodiscard]] RecordingFigures figures_of(const RecordingInfo& input, const Report& report);

[[nodiscard]] os::Path figures_beside(os::Path page);

void write_figures(const RecordingFigures& figures, os::File& file);

/// Nothing if the file is missing or damaged.
[[nodiscard]] std::optional<RecordingFigures> read_figures(const os::Path& path);

}  // namespace firth::pipeline
