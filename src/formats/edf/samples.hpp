// The 24-bit samples of BDF.
#pragma once

#include <cstddef>
#include <cstdint>

namespace firth::formats {

/// Between BDF's three little-endian bytes and int32.
void unpack_24(const std::byte* from, std::size_t count, std::int32_t* to);
void pack_24(const std::int32_t* from, std::size_t count, std::byte* to);

}  // namespace firth::formats
