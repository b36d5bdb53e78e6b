// Finds out from a table's first lines where its frames start and what its columns are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/csv/dialect.hpp"

namespace firth::formats {

enum class ColumnRole : std::uint8_t {
  channel,
  time,
  other,  ///< Row numbers, text or nothing.
};

struct CsvColumn {
  std::string name;  ///< Empty if there is none.
  std::string unit;
  ColumnRole role = ColumnRole::channel;
};

struct CsvLayout {
  CsvDialect dialect;
  std::size_t first_row = 0;          ///< The line of the sample that is the first frame.
  std::size_t heading_rows = 0;       ///< The lines just above it that have a cell for each column.
  std::vector<std::string> preamble;  ///< All lines above the first frame.
  std::vector<CsvColumn> columns;     ///< All channels, until their roles are known.
};

/// Throws a FileError about `file` if there are no frames.
[[nodiscard]] CsvLayout find_layout(std::span<const SampleLine> sample, const CsvDialect& dialect,
                                    std::string_view file, std::vector<std::string>& warnings);

/// The length in seconds of a unit such as "ms", if it is one of time.
[[nodiscard]] std::optional<double> seconds_in(std::string_view unit);

}  // namespace firth::formats
