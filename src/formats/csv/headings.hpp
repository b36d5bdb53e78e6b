// The ways in which the lines above a table's frames name its columns.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "formats/csv/layout.hpp"

namespace firth::formats {

/// Gives the columns the names, units and rates that the title has for them, and the title's rows
/// their kinds. `first_frame` is the text of that line, and `encoding` that of all lines.
void name_columns(CsvLayout& layout, std::string_view first_frame, std::string_view encoding);

/// Gives the channels the units that the title lists one by one, as in "Unit: mV". It is for after
/// the columns have their roles.
void add_listed_units(CsvLayout& layout, std::string_view encoding);

/// The quoted names of a list such as `"column": ["nSeq", "A1"]` in a line, if it has one.
[[nodiscard]] CsvCells listed_names(std::string_view line);

/// Whether `text` is a unit of time, of voltage, or of another usual signal.
[[nodiscard]] bool is_known_unit(std::string_view text);

}  // namespace firth::formats
