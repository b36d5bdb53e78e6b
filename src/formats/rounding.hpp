// The loop that rounds results to stored integers, and measures them on the way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "firth/view.hpp"

namespace firth::formats {

/// The lowest and highest of some values. It starts empty.
struct Extent {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  [[nodiscard]] bool contains(const Extent& other) const noexcept {
    return lowest <= other.lowest && other.highest <= highest;
  }

  void include(const Extent& other) noexcept {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

/// How results are stored: `round(result / step + baseline)`. Results and the step are in counts of
/// the input, from its physical zero.
struct Scale {
  double step = 1;
  double baseline = 0;
};

/// The extent costs next to nothing. The sums take as long again as the rounding itself.
enum class Measuring : std::uint8_t { extent, extent_and_sums };

/// Of one row of results. If one of them is not finite, the rest of this means nothing.
struct RowMeasures {
  bool finite = true;
  Extent extent;
  double sum = 0;             ///< Of the differences from the first result.
  double squares = 0;         ///< Of the same differences.
  double squared_errors = 0;  ///< Of rounding, in steps.
};

/// Rounds a row of float32 or float64 into as many int16 or int32, saturating at the ends of
/// `range`. The rows are not empty and have no gaps. Sums are kept in the precision of the row.
[[nodiscard]] RowMeasures round_row(ConstView from, View to, const Scale& scale,
                                    const Extent& range, Measuring measuring);

}  // namespace firth::formats
