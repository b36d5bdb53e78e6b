#include "formats/edf/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/edf/samples.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firth::formats::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class D, class Stored>
HWY_INLINE void store_rounded(D /*floats*/, hn::Vec<D> values, Stored* to) {
  const hn::Rebind<std::int32_t, D> wide;
  hn::Vec<decltype(wide)> whole;
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    whole = hn::NearestInt(values);
  } else {
    whole = hn::DemoteTo(wide, hn::Round(values));
  }
  if constexpr (std::is_same_v<Stored, std::int32_t>) {
    hn::StoreU(whole, wide, to);
  } else {
    const hn::Rebind<Stored, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, whole), narrow, to);
  }
}

// Rows are short, and the hardware's own prefetching starts again at each page. What
// follows a row is usually the next to come, and need not exist.
constexpr std::size_t prefetch_bytes = 2048;

// Does as many whole vectors as there are, and returns how many samples that is.
template <class D, class Stored>
std::size_t quantise_vectors(D d, const hn::TFromD<D>* from, std::size_t count, Stored* to,
                             const Quantiser& quantiser, Extent& seen) {
  using Float = hn::TFromD<D>;
  const auto scale = hn::Set(d, static_cast<Float>(quantiser.scale));
  const auto offset = hn::Set(d, static_cast<Float>(quantiser.offset));
  const auto floor = hn::Set(d, static_cast<Float>(quantiser.storage.lowest));
  const auto ceiling = hn::Set(d, static_cast<Float>(quantiser.storage.highest));
  auto lowest = hn::Set(d, std::numeric_limits<Float>::infinity());
  auto highest = hn::Neg(lowest);
  auto poison = hn::Zero(d);  // Min and Max may drop a NaN; this keeps its bits.

  std::size_t done = 0;
  for (; done + hn::Lanes(d) <= count; done += hn::Lanes(d)) {
    hwy::Prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(from + done) +
                                                prefetch_bytes));
    const auto values = hn::MulAdd(hn::LoadU(d, from + done), scale, offset);
    lowest = hn::Min(lowest, values);
    highest = hn::Max(highest, values);
    poison = hn::Or(poison, hn::Sub(values, values));
    store_rounded(d, hn::Min(hn::Max(values, floor), ceiling), to + done);
  }

  seen.lowest = std::min<double>(seen.lowest, hn::GetLane(hn::MinOfLanes(d, lowest)));
  seen.highest = std::max<double>(seen.highest, hn::GetLane(hn::MaxOfLanes(d, highest)));
  if (!hn::AllTrue(d, hn::Eq(poison, hn::Zero(d)))) seen = {-HUGE_VAL, HUGE_VAL};
  return done;
}

template <class Float, class Stored>
void quantise_as(ConstView from, View to, const Quantiser& quantiser, Extent& seen) {
  const auto* values = static_cast<const Float*>(from.data);
  auto* stored = static_cast<Stored*>(to.data);
  const std::size_t done =
      quantise_vectors(hn::ScalableTag<Float>(), values, from.frames, stored, quantiser, seen);
  quantise_vectors(hn::CappedTag<Float, 1>(), values + done, from.frames - done, stored + done,
                   quantiser, seen);
}

template <class Float>
void quantise_from(ConstView from, View to, const Quantiser& quantiser, Extent& seen) {
  if (to.type == SampleType::int16) {
    return quantise_as<Float, std::int16_t>(from, to, quantiser, seen);
  }
  quantise_as<Float, std::int32_t>(from, to, quantiser, seen);
}

void quantise_row(ConstView from, View to, const Quantiser& quantiser, Extent& seen) {
  if (from.type == SampleType::float32) return quantise_from<float>(from, to, quantiser, seen);
  quantise_from<double>(from, to, quantiser, seen);
}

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

HWY_EXPORT(quantise_row);
HWY_EXPORT(unpack_row);
HWY_EXPORT(pack_row);

void quantise(ConstView from, View to, const Quantiser& quantiser, Extent& seen) {
  HWY_DYNAMIC_DISPATCH(quantise_row)(from, to, quantiser, seen);
}

void unpack_24(const std::byte* from, std::size_t count, std::int32_t* to) {
  HWY_DYNAMIC_DISPATCH(unpack_row)(from, count, to);
}

void pack_24(const std::int32_t* from, std::size_t count, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(pack_row)(from, count, to);
}

}  // namespace firth::formats
#endif
