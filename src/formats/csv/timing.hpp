// Settles a table's rates and segments from its title, its clocks, its counter and the user's rate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/stream.hpp"
#include "formats/csv/clock.hpp"
#include "formats/csv/counter.hpp"
#include "formats/csv/layout.hpp"

namespace firth::formats {

inline constexpr std::size_t most_table_rates = 64;

struct TimeColumn {
  std::size_t column = 0;
  ClockFit fit;
};

/// A frame that a repeated header or a column of segment numbers marks as the start of a segment.
struct MarkedBreak {
  std::uint64_t frame = 0;
  std::uint64_t line = 0;
};

/// All that the survey has found out about time.
struct TimeEvidence {
  std::uint64_t frames = 0;
  std::vector<TimeColumn> clocks{};
  const FrameCounter* counter = nullptr;
  std::vector<MarkedBreak> marked{};
  std::vector<std::uint64_t> column_frames{};  ///< For each column, up to its last number.
  std::optional<double> given_rate{};
};

/// Columns that share a rate and a length. Their frames fill the table's rows from the top.
struct ColumnGroup {
  std::optional<double> rate;
  std::uint64_t frames = 0;
};

struct TableTiming {
  std::vector<ColumnGroup> groups;
  std::vector<std::size_t> group_of;  ///< For each column.
  std::vector<Segment> segments = {{}};

  /// Set if the first time column's times can be taken at their word, as `(time - origin) × unit`.
  std::optional<double> unit{};
  double origin = 0;
};

/// Throws FileError if the rows are not evenly spaced, and InvalidArgument if only the user's rate
/// can settle the matter.
[[nodiscard]] TableTiming settle_timing(const CsvLayout& layout, const TimeEvidence& evidence,
                                        std::string_view file, std::vector<std::string>& warnings);

}  // namespace firth::formats
