// Finds out from a table's first lines how its cells and numbers are written.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/cells.hpp"
#include "formats/csv/lines.hpp"

namespace firth::formats {

struct SampleLine {
  std::string text;
  LinePlace place;
};

/// The first lines that are not blank: enough to reach well beyond any title. Throws a FileError
/// about `file` if one has more cells than a table may have.
[[nodiscard]] std::vector<SampleLine> read_sample(CsvLines& lines, std::string_view file);

/// The later half of the lines that have digits and are no comments, which is taken to be frames.
[[nodiscard]] std::vector<std::string_view> typical_lines(std::span<const SampleLine> sample);

/// Whether a line is like "sep=;", from which Excel takes its separator.
[[nodiscard]] bool names_separator(std::string_view line);

/// `channels`, if the user gave it, tells one column of decimal commas from two columns.
/// Throws a FileError about `file` if numbers could be read in two ways.
[[nodiscard]] CsvDialect find_dialect(std::span<const SampleLine> sample,
                                      std::optional<std::size_t> channels, std::string_view file);

}  // namespace firth::formats
