// Between the samples of a record and those of a block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "firth/view.hpp"

namespace firth::formats {

/// Between BDF's three little-endian bytes and int32.
void unpack_24(const std::byte* from, std::size_t count, std::int32_t* to);
void pack_24(const std::int32_t* from, std::size_t count, std::byte* to);

/// Fills a row of int16 from EDF's samples, or one of int32 from BDF's.
inline void load_samples(const std::byte* from, View row) {
  if (row.type == SampleType::int32) {
    unpack_24(from, row.frames, static_cast<std::int32_t*>(row.data));
  } else {
    std::memcpy(row.data, from, row.frames * sizeof(std::int16_t));
  }
}

inline void store_samples(ConstView row, std::byte* to) {
  if (row.type == SampleType::int32) {
    pack_24(static_cast<const std::int32_t*>(row.data), row.frames, to);
  } else {
    std::memcpy(to, row.data, row.frames * sizeof(std::int16_t));
  }
}

}  // namespace firth::formats
