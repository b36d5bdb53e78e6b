// Reads a text table through once, to check it and to describe it.
//
// The first lines give the dialect, the layout, the headings and the columns' likely roles. Then
// every row is classed, and its cells go to the clocks, the counter, the tallies and the events.
// Their results settle the roles and the timing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/csv/rows.hpp"
#include "formats/csv/timing.hpp"
#include "formats/format.hpp"

namespace firth::formats {

struct CsvTable {
  /// Every so many frames' places are kept, so that any frame is soon found.
  static constexpr std::uint64_t frames_per_mark = 16384;

  TableEncoding encoding;
  CsvLayout layout;
  RowRules rules;
  LinePlace body;  ///< The first line below the title.

  RecordingInfo info{};
  std::vector<std::size_t> channel_columns{};
  TableTiming timing{};
  std::uint64_t frames = 0;  ///< The rows that are frames.
  std::vector<LinePlace> marks{};

  /// For each column, whether it holds markers that only its text can keep through decimation.
  std::vector<bool> has_markers{};
  std::string line_end = "\n";
  std::string missing = "NaN";  ///< How the table spells a missing sample.
};

/// Throws a FileError that names the first line that is wrong.
[[nodiscard]] CsvTable survey_csv(const os::File& file, const InputRequest& request);

}  // namespace firth::formats
