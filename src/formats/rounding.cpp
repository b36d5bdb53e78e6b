#include "formats/rounding.hpp"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/rounding.cpp"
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

// Rounds whole vectors from sample `done` on, and returns the first sample that it left.
template <Measuring measuring, class D, class Stored>
HWY_INLINE std::size_t round_vectors(D d, const hn::TFromD<D>* from, std::size_t done,
                                     std::size_t count, Stored* to, const Scale& scale,
                                     const Extent& range, RowMeasures& row) {
  using Float = hn::TFromD<D>;
  const auto factor = hn::Set(d, static_cast<Float>(1 / scale.step));
  const auto baseline = hn::Set(d, static_cast<Float>(scale.baseline));
  const auto floor = hn::Set(d, static_cast<Float>(range.lowest));
  const auto ceiling = hn::Set(d, static_cast<Float>(range.highest));
  const auto first = hn::Set(d, from[0]);
  auto lowest = first;
  auto highest = first;
  auto not_finite = hn::Zero(d);  // Min and Max may drop a NaN; this keeps its bits.
  auto sum = hn::Zero(d);
  auto squares = hn::Zero(d);
  auto squared_errors = hn::Zero(d);

  for (; done + hn::Lanes(d) <= count; done += hn::Lanes(d)) {
    hwy::Prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(from + done) +
                                                prefetch_bytes));
    const auto values = hn::LoadU(d, from + done);
    const auto exact = hn::MulAdd(values, factor, baseline);
    lowest = hn::Min(lowest, values);
    highest = hn::Max(highest, values);
    not_finite = hn::Or(not_finite, hn::Sub(values, values));
    store_rounded(d, hn::Min(hn::Max(exact, floor), ceiling), to + done);
    if constexpr (measuring == Measuring::extent_and_sums) {
      const auto difference = hn::Sub(values, first);
      const auto error = hn::Sub(exact, hn::Round(exact));
      sum = hn::Add(sum, difference);
      squares = hn::MulAdd(difference, difference, squares);
      squared_errors = hn::MulAdd(error, error, squared_errors);
    }
  }

  row.finite = row.finite && hn::AllTrue(d, hn::Eq(not_finite, hn::Zero(d)));
  row.extent.include(
      {hn::GetLane(hn::MinOfLanes(d, lowest)), hn::GetLane(hn::MaxOfLanes(d, highest))});
  if constexpr (measuring == Measuring::extent_and_sums) {
    row.sum += hn::GetLane(hn::SumOfLanes(d, sum));
    row.squares += hn::GetLane(hn::SumOfLanes(d, squares));
    row.squared_errors += hn::GetLane(hn::SumOfLanes(d, squared_errors));
  }
  return done;
}

template <Measuring measuring, class Float, class Stored>
RowMeasures round_as(ConstView from, View to, const Scale& scale, const Extent& range) {
  const auto* values = static_cast<const Float*>(from.data);
  auto* stored = static_cast<Stored*>(to.data);
  RowMeasures row;
  const std::size_t done = round_vectors<measuring>(hn::ScalableTag<Float>(), values, 0,
                                                    from.frames, stored, scale, range, row);
  round_vectors<measuring>(hn::CappedTag<Float, 1>(), values, done, from.frames, stored, scale,
                           range, row);
  return row;
}

template <Measuring measuring>
RowMeasures round_measuring(ConstView from, View to, const Scale& scale, const Extent& range) {
  const bool narrow = to.type == SampleType::int16;
  if (from.type == SampleType::float32) {
    return narrow ? round_as<measuring, float, std::int16_t>(from, to, scale, range)
                  : round_as<measuring, float, std::int32_t>(from, to, scale, range);
  }
  return narrow ? round_as<measuring, double, std::int16_t>(from, to, scale, range)
                : round_as<measuring, double, std::int32_t>(from, to, scale, range);
}

RowMeasures round_any_row(ConstView from, View to, const Scale& scale, const Extent& range,
                          Measuring measuring) {
  return measuring == Measuring::extent
             ? round_measuring<Measuring::extent>(from, to, scale, range)
             : round_measuring<Measuring::extent_and_sums>(from, to, scale, range);
}

}  // namespace
}  // namespace firth::formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::formats {

HWY_EXPORT(round_any_row);

RowMeasures round_row(ConstView from, View to, const Scale& scale, const Extent& range,
                      Measuring measuring) {
  return HWY_DYNAMIC_DISPATCH(round_any_row)(from, to, scale, range, measuring);
}

}  // namespace firth::formats
#endif
