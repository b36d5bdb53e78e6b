// Finds out from their names and first values which of a table's columns are not signals.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/layout.hpp"

namespace firth::formats {

/// Gives each column the role that `frames`, the first lines below the title, show.
void find_roles(std::span<const SampleLine> frames, CsvLayout& layout);

/// Adds the first of `frames` to the title if it only stands in for a row: if it has a zero for
/// every value, a time of day included, or each channel's number of samples and no time. A
/// start time and a rate in the first two rows go there too.
void skip_filler_rows(std::span<const SampleLine> frames, CsvLayout& layout);

/// From each number of a column in `frames` to the next, in their order.
[[nodiscard]] std::vector<double> steps_in(std::span<const SampleLine> frames,
                                           const CsvDialect& dialect, std::size_t column);

/// Whether a trigger's name says that its codes mark events, unlike a digital input's.
[[nodiscard]] bool names_markers(std::string_view name);

}  // namespace firth::formats
