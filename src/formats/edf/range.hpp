// An EDF channel's four range fields, which are its scale, and how to rewrite them for results that
// lie outside them. Each field has 8 characters, so not every scale can be written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/rounding.hpp"

namespace firth::formats {

struct EdfRange {
  double physical_min = 0;
  double physical_max = 0;
  double digital_min = 0;
  double digital_max = 0;

  /// Physical units per count: the step. It is negative if the range is inverted.
  [[nodiscard]] double gain() const noexcept {
    return (physical_max - physical_min) / (digital_max - digital_min);
  }

  /// The stored value that stands for physical zero.
  [[nodiscard]] double baseline() const noexcept { return digital_min - (physical_min / gain()); }

  [[nodiscard]] Extent digital() const noexcept;
};

struct EdfRangeText {
  std::string physical_min;
  std::string physical_max;
  std::int32_t digital_min = 0;
  std::int32_t digital_max = 0;
};

/// Fields that cover the whole numbers `stored`, and give them the meaning that `old` does; or
/// nothing if `storage` or 8 characters do not allow it.
[[nodiscard]] std::optional<EdfRangeText> widened_range(const EdfRange& old, Extent stored,
                                                        Extent storage);

/// Fields that state this gain and baseline, with ends at or near those of `storage`; or nothing if
/// 8 characters do not allow it.
[[nodiscard]] std::optional<EdfRangeText> exact_range(double gain, double baseline, Extent storage);

/// Fields for samples that will be rounded anew, and would be the whole numbers `stored` with this
/// gain and baseline. They keep those two as nearly as 8 characters allow, and cover most of the
/// storage. Nothing if the values are out of all reach.
[[nodiscard]] std::optional<EdfRangeText> new_range(double gain, double baseline, Extent stored,
                                                    Extent storage);

}  // namespace firth::formats
