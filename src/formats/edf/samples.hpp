// The loops over EDF and BDF samples.
#pragma once

#include <cstddef>
#include <cstdint>

#include "firth/view.hpp"
#include "formats/edf/range.hpp"

namespace firth::formats {

/// stored = scale × value + offset, rounded to nearest and held within `storage`.
struct Quantiser {
  double scale = 1;
  double offset = 0;
  Extent storage;
};

/// From a row of float32 or float64 to as many int16 or int32. Neither row has gaps.
/// Widens `seen` to the values before they are rounded or held, and to infinity if one is not
/// finite.
void quantise(ConstView from, View to, const Quantiser& quantiser, Extent& seen);

/// Between BDF's three little-endian bytes and int32.
void unpack_24(const std::byte* from, std::size_t count, std::int32_t* to);
void pack_24(const std::int32_t* from, std::size_t count, std::byte* to);

}  // namespace firth::formats
