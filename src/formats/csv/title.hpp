// What the lines above a table's frames say of its rate and its length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/csv/layout.hpp"

namespace firth::formats {

/// A number in a title row that decimation changes.
struct TitleNumber {
  enum class Meaning : std::uint8_t { rate, period, samples };

  Meaning meaning = Meaning::rate;
  std::string_view text;  ///< Within the line.
  double number = 0;      ///< As it is written.
  double rate = 0;        ///< In Hz, unless it counts samples.
};

/// Finds the likes of "Sample Rate = 250 Hz", "Interval= 4 ms", "4 msec/sample" and "Number of
/// points: 500", in their order. In rows of quantities and of the rate, numbers need no such words.
[[nodiscard]] std::vector<TitleNumber> title_numbers(std::string_view line, TitleKind kind,
                                                     const CsvDialect& dialect);

/// The rates that the title states, in its order.
[[nodiscard]] std::vector<double> stated_rates(const CsvLayout& layout);

/// Each of them once, in rising order.
[[nodiscard]] std::vector<double> distinct_rates(const CsvLayout& layout);

/// The length in seconds of a unit such as "ms", if it is one of time.
[[nodiscard]] std::optional<double> seconds_in(std::string_view unit);

}  // namespace firth::formats
