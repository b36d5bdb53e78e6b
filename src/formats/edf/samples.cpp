#include "formats/edf/samples.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/edf/samples.cpp"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firth::formats::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Four samples are 12 bytes, and a vector moves 16: it stays inside a row with 6 samples to go.
[[maybe_unused]] constexpr std::size_t samples_under_vector = 6;

void unpack_row(const std::byte* from, std::size_t count, std::int32_t* to) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  // Each sample goes to the top of its lane, so that shifting it down extends its sign.
  alignas(16) constexpr std::uint8_t order[] = {0, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11};
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::int32_t> words;
  for (; i + samples_under_vector <= count; i += 4) {
    const auto packed = hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from) + (3 * i));
    const auto spread = hn::TableLookupBytes(packed, hn::Load(bytes, order));
    hn::StoreU(hn::ShiftRight<8>(hn::BitCast(words, spread)), words, to + i);
  }
#endif
  for (; i < count; ++i) {
    std::uint32_t word = 0;
    std::memcpy(&word, from + (3 * i), 3);
    to[i] = static_cast<std::int32_t>(word << 8U) >> 8;
  }
}

void pack_row(const std::int32_t* from, std::size_t count, std::byte* to) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  // The last four bytes are overwritten by the samples that follow.
  alignas(16) constexpr std::uint8_t order[] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::int32_t> words;
  for (; i + samples_under_vector <= count; i += 4) {
    const auto spread = hn::BitCast(bytes, hn::LoadU(words, from + i));
    hn::StoreU(hn::TableLookupBytes(spread, hn::Load(bytes, order)), bytes,
               reinterpret_cast<std::uint8_t*>(to) + (3 * i));
  }
#endif
  for (; i < count; ++i) std::memcpy(to + (3 * i), from + i, 3);
}

}  // namespace
}  // namespace firth::formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::formats {

HWY_EXPORT(unpack_row);
HWY_EXPORT(pack_row);

void unpack_24(const std::byte* from, std::size_t count, std::int32_t* to) {
  HWY_DYNAMIC_DISPATCH(unpack_row)(from, count, to);
}

void pack_24(const std::int32_t* from, std::size_t count, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(pack_row)(from, count, to);
}

}  // namespace firth::formats
#endif
