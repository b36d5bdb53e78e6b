// What each column of a table holds from its first frame to its last, and the role that this shows.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/layout.hpp"

namespace firth::formats {

struct ColumnTally {
  std::uint64_t numbers = 0;
  std::uint64_t frames = 0;     ///< Up to its last number.
  std::uint64_t stretches = 0;  ///< Of numbers in neighbouring rows.
  std::uint64_t texts = 0;
  std::uint64_t first_text_line = 0;
  std::string first_text{};
  bool in_event_rows = false;

  // These are kept only while all its numbers are whole.
  bool whole = true;
  bool binary = true;
  std::uint64_t zeros = 0;
  std::uint64_t changes = 0;
  std::uint64_t increments = 0;  ///< The changes that add 1.
  double last = 0;

  void add_number(double value, std::uint64_t frame) noexcept {
    stretches += numbers == 0 || frame != frames ? 1 : 0;
    frames = frame + 1;
    if (whole) {
      whole = value == std::floor(value);
      binary = binary && (value == 0 || value == 1);
      zeros += value == 0 ? 1 : 0;
      changes += numbers > 0 && value != last ? 1 : 0;
      increments += numbers > 0 && value == last + 1 ? 1 : 0;
      last = value;
    }
    ++numbers;
  }
};

/// Takes the role of signal from the columns that turn out to hold text, codes, a digital input, a
/// few values or nothing. Throws a FileError about `file` if a signal has text among its numbers.
void settle_roles(CsvLayout& layout, std::span<const ColumnTally> tallies, std::uint64_t frames,
                  std::string_view file, std::vector<std::string>& warnings);

}  // namespace firth::formats
