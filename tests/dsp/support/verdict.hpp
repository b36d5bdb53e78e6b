// Judges one channel of output against exact results, by the accuracy that firth promises.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <span>

#include "firth/fir.hpp"

namespace firth::test {

/// How results were computed and stored.
struct Storage {
  SampleType type;
  Precision asked;  ///< Integers may be over a count out only if this is float32.
  Precision used;
  double baseline;
  std::optional<std::int32_t> missing_value;
};

struct Expected {
  /// Without the baseline; not finite where the result must be spoiled.
  std::span<const double> values;

  /// The RMS that the values would have if nothing cancelled. Errors are relative to it or to their
  /// own RMS, whichever is greater, since a few values can be small by chance.
  double scale;
};

/// `counts` is absent where only some of the output is being judged.
[[nodiscard]] testing::AssertionResult judge(std::span<const double> actual,
                                             std::optional<ChannelCounts> counts,
                                             const Expected& expected, const Storage& storage);

/// Of the finite values; 0 if there are none.
[[nodiscard]] double rms(std::span<const double> values);

}  // namespace firth::test
