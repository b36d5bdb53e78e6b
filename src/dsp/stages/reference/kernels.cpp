// A vector holds consecutive frames of one channel, so each lane finds the reference of its own
// frame: nothing moves between lanes.
#include "dsp/stages/reference/kernels.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/stages/reference/kernels.cpp"
#include <hwy/foreach_target.h>

#include "dsp/stages/reference/select-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

// With fewer channels, sorting them is as quick as a search.
inline constexpr std::size_t least_channels_to_search = 4 * collected;
static_assert(reference_work_multiple % collected == 0);

template <class Real>
HWY_INLINE hn::Mask<Tag<Real>> are_finite(Vector<Real> values) {
  return hn::Abs(values) < infinities<Real>();
}

template <class Real>
HWY_INLINE Vector<Real> weighted(const ReferenceBatch<Real>& batch, std::size_t channel,
                                 std::size_t frame) {
  constexpr Tag<Real> d;
  return hn::Load(d, batch.rows + (channel * batch.stride) + frame) *
         hn::Set(d, batch.weights[channel]);
}

// Fills `column`, whose length is even, with the frames' values. What is missing from it becomes +∞
// and −∞ by turns, which leaves the median in the middle. Returns the lanes that got an odd number
// of those: their median is the lower of the middle two.
template <class Real>
HWY_INLINE hn::Mask<Tag<Real>> fill_column(const ReferenceBatch<Real>& batch, std::size_t frame,
                                           Column<Real> column) {
  constexpr Tag<Real> d;
  const Vector<Real> sign = hn::Set(d, Real{-0.0});
  Vector<Real> filler = infinities<Real>();
  for (std::size_t channel = 0; channel < batch.channels; ++channel) {
    const Vector<Real> values = weighted(batch, channel, frame);
    const auto finite = are_finite<Real>(values);
    column.set(channel, hn::IfThenElse(finite, values, filler));
    filler = hn::Xor(filler, hn::IfThenZeroElse(finite, sign));
  }
  if (column.count > batch.channels) {
    column.set(batch.channels, filler);
    filler = hn::Xor(filler, sign);
  }
  return filler < hn::Zero(d);
}

template <class Real>
HWY_INLINE Middle<Real> middle_by_sorting(const ReferenceBatch<Real>& batch, std::size_t frame) {
  const std::size_t half = divide_up(batch.channels, 2);
  const Column<Real> column{batch.work, 2 * half};
  const auto odd = fill_column(batch, frame, column);
  sort_column(column.part(0, half), batch.upcoming->in);
  sort_column(column.part(half, half), batch.upcoming->out);

  // The first step of merging the halves parts the small values from the large, and is all that the
  // middle two need.
  Vector<Real> lower = hn::Neg(infinities<Real>());
  Vector<Real> upper = infinities<Real>();
  for (std::size_t i = 0; i < half; ++i) {
    Vector<Real> small = column.get(i);
    Vector<Real> large = column.get(column.count - 1 - i);
    order(small, large);
    lower = hn::Max(lower, small);
    upper = hn::Min(upper, large);
  }
  return {lower, hn::IfThenElse(odd, lower, upper)};
}

// False if a value is not finite, or the search gives up.
template <class Real>
HWY_INLINE bool middle_by_search(const ReferenceBatch<Real>& batch, std::size_t frame,
                                 Middle<Real>& middle) {
  constexpr Tag<Real> d;
  const Column<Real> column{batch.work, batch.channels};
  // Two sums take turns, so that neither waits for its last addition.
  Vector<Real> sum = hn::Zero(d);
  Vector<Real> other_sum = hn::Zero(d);
  FIRTH_UNROLL_4
  for (std::size_t channel = 0; channel < column.count; ++channel) {
    const Vector<Real> values = weighted(batch, channel, frame);
    column.set(channel, values);
    sum = std::exchange(other_sum, sum + values);
  }
  for (std::size_t i = column.count; i % collected != 0; ++i) column.set(i, infinities<Real>());
  const Vector<Real> mean = (sum + other_sum) / hn::Set(d, static_cast<Real>(column.count));
  return hn::AllTrue(d, are_finite<Real>(mean)) &&
         Selection<Real>(column, *batch.upcoming).find(mean, middle);
}

template <class Real>
HWY_INLINE Vector<Real> median_of(const ReferenceBatch<Real>& batch, std::size_t frame) {
  constexpr Tag<Real> d;
  Middle<Real> middle;
  if (batch.channels < least_channels_to_search || !middle_by_search(batch, frame, middle)) {
    middle = middle_by_sorting(batch, frame);
  }
  const auto [lower, upper] = middle;
  const Vector<Real> one_half = hn::Set(d, Real{0.5});
  // The two ways may find zeros of different signs, which adding zero makes alike.
  return hn::IfThenElse(lower == upper, lower, (lower * one_half) + (upper * one_half)) +
         hn::Zero(d);
}

template <class Real>
HWY_INLINE Vector<Real> mean_of(const ReferenceBatch<Real>& batch, std::size_t frame) {
  // Runs this short lose next to nothing, and Kahan's summation of them no more.
  constexpr std::size_t run = 16;
  constexpr Tag<Real> d;
  Vector<Real> count = hn::Zero(d);
  Vector<Real> total = hn::Zero(d);
  Vector<Real> lost = hn::Zero(d);
  for (std::size_t first = 0; first < batch.channels; first += run) {
    batch.upcoming->fetch_for(run * sizeof(Vector<Real>));
    Vector<Real> sum = hn::Zero(d);
    for (std::size_t channel = first; channel < std::min(first + run, batch.channels); ++channel) {
      const Vector<Real> values = weighted(batch, channel, frame);
      const auto finite = are_finite<Real>(values);
      sum += hn::IfThenElseZero(finite, values);
      count += hn::IfThenElseZero(finite, hn::Set(d, Real{1}));
    }
    sum += lost;
    const Vector<Real> before = total;
    total += sum;
    lost = sum - (total - before);
  }
  return total / count;
}

template <class Real, Statistic statistic>
void subtract_reference(const ReferenceBatch<Real>& given) {
  constexpr Tag<Real> d;
  const ReferenceBatch<Real> batch = given;  // Vector stores may alias anything but our own copy.
  for (std::size_t frame = 0; frame < batch.frames; frame += lanes<Real>) {
    Vector<Real> reference =
        statistic == Statistic::median ? median_of(batch, frame) : mean_of(batch, frame);
    // A frame with no finite value has no reference, and stays as it is.
    reference = hn::IfThenElseZero(are_finite<Real>(reference), reference);
    FIRTH_UNROLL_4
    for (std::size_t channel = 0; channel < batch.channels; ++channel) {
      Real* const samples = batch.rows + (channel * batch.stride) + frame;
      const Vector<Real> scale = hn::Set(d, batch.inverse_weights[channel]);
      hn::Store(hn::NegMulAdd(reference, scale, hn::Load(d, samples)), d, samples);
    }
  }
}

std::tuple<ReferenceKernel<float>, ReferenceKernel<double>> reference_kernels(Statistic statistic) {
  if (statistic == Statistic::mean) {
    return {subtract_reference<float, Statistic::mean>,
            subtract_reference<double, Statistic::mean>};
  }
  return {subtract_reference<float, Statistic::median>,
          subtract_reference<double, Statistic::median>};
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(reference_kernels);

template <class Real>
ReferenceKernel<Real> select_reference_kernel(Statistic statistic,
                                              const schedule::CpuExecutor& executor) {
  return std::get<ReferenceKernel<Real>>(
      HWY_DISPATCH_TABLE(reference_kernels)[executor.simd_index()](statistic));
}

template ReferenceKernel<float> select_reference_kernel(Statistic, const schedule::CpuExecutor&);
template ReferenceKernel<double> select_reference_kernel(Statistic, const schedule::CpuExecutor&);

}  // namespace firth::dsp::cpu
#endif
