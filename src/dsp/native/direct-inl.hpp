// Direct sums of products. Each lane holds one output, and each tap is broadcast to them all.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_DIRECT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_DIRECT_INL
#undef FIRTH_DIRECT_INL
#else
#define FIRTH_DIRECT_INL
#endif

#include <algorithm>

#include "dsp/native/kernels.hpp"
#include "dsp/native/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::native::HWY_NAMESPACE {

// Rounding error grows with the length of a running sum, so taps are summed this many at a time.
inline constexpr std::size_t taps_per_sum = 128;

// Writes `vectors` vectors of outputs, from number `first` on, to `out`.
template <std::size_t vectors, class Real>
HWY_INLINE void direct_outputs(const Row<Real>& row, const Real* taps, std::size_t first,
                               Real* out) {
  constexpr Tag<Real> d;
  std::array<Vector<Real>, vectors> totals;
  totals.fill(hn::Zero(d));
  const std::size_t longest = row.phases.length();
  for (std::size_t phase = 0; phase < row.phases.count(); ++phase, taps += longest) {
    const Real* in = row.in + (phase * row.phase_stride) + first;
    const bool is_longest = phase + ((longest - 1) * row.phases.decimate) < row.phases.taps;
    const std::size_t length = is_longest ? longest : longest - 1;
    for (std::size_t k = 0; k < length;) {
      std::array<Vector<Real>, vectors> sums;
      sums.fill(hn::Zero(d));
      for (const std::size_t end = std::min(length, k + taps_per_sum); k < end; ++k) {
        const Vector<Real> tap = hn::Set(d, taps[k]);
        FIRTH_UNROLL
        for (std::size_t i = 0; i < vectors; ++i) {
          sums[i] = hn::MulAdd(tap, hn::LoadU(d, in + k + (i * lanes<Real>)), sums[i]);
        }
      }
      FIRTH_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) totals[i] += sums[i];
    }
  }
  FIRTH_UNROLL
  for (std::size_t i = 0; i < vectors; ++i) hn::StoreU(totals[i], d, out + (i * lanes<Real>));
}

template <class Real>
void direct(const Row<Real>& given, const Real* taps) {
  const Row<Real> row = given;
  // Eight sums in flight keep two multiply-add units busy; what is left goes four at a time.
  constexpr std::size_t wide = 8 * lanes<Real>;
  constexpr std::size_t narrow = 4 * lanes<Real>;
  static_assert(narrow <= row_slack);
  std::size_t first = 0;
  for (; first + wide <= row.outputs; first += wide) {
    direct_outputs<8>(row, taps, first, row.out + first);
  }
  for (; first < row.outputs; first += narrow) {
    std::array<Real, narrow> last;
    direct_outputs<4>(row, taps, first, last.data());
    std::copy_n(last.data(), std::min(narrow, row.outputs - first), row.out + first);
  }
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
