// Direct sums of products. Each lane holds one output, and a few vectors of them stay in registers.
//
// Taps whose samples lie a whole vector apart, as all do in a panel, meet the same vectors of
// input. So they are taken a few at a time, and each load serves them all.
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

// This many sums in flight keep two multiply-add units busy. Half as many vectors of outputs have
// two sums each.
inline constexpr std::size_t sums_in_flight = 8;

template <class Real>
using Sums = std::array<Vector<Real>, sums_in_flight>;

// Adds the products of `count` taps, a vector apart.
template <std::size_t count, std::size_t vectors, Form form, class Real>
HWY_INLINE void add_products(const Real* in, const Real* taps, Sums<Real>& sums) {
  constexpr Tag<Real> d;
  in = opaque(in);
  std::array<Vector<Real>, count> tap;
  FIRTH_UNROLL
  for (std::size_t k = 0; k < count; ++k, taps += lanes<Real>) {
    tap[k] = form == Form::row ? hn::Set(d, *taps) : hn::Load(d, taps);
  }
  FIRTH_UNROLL
  for (std::size_t i = 0; i < vectors + count - 1; ++i) {
    const Vector<Real> samples = in_register(hn::LoadU(d, in + (i * lanes<Real>)));
    FIRTH_UNROLL
    for (std::size_t k = 0; k < count; ++k) {
      if (k > i || i - k >= vectors) continue;
      Vector<Real>& sum = sums[((k * vectors) + i - k) % sums_in_flight];
      sum = hn::MulAdd(tap[k], samples, sum);
    }
  }
}

// Writes `vectors` vectors of outputs: the products of the taps that meet the first `count` samples
// of `in`, and then whatever is at `before`.
template <std::size_t vectors, Form form, class Real>
HWY_NOINLINE void sum_products(const Real* in, const Real* taps, std::size_t count,
                               const Real* before, Real* out) {
  constexpr Tag<Real> d;
  constexpr std::size_t n = lanes<Real>;
  constexpr std::size_t frames = Lanes{form, n}.frames();
  Sums<Real> sums;
  sums.fill(hn::Zero(d));
  for (std::size_t first = 0; first < count; first += 4 * n) {
    // Taps [first, whole) have three more, a vector apart; those up to `end` have fewer.
    const std::size_t end = std::min(first + frames, count);
    const std::size_t whole = std::min(end, count - std::min(count, 3 * n));
    std::size_t k = first;
    FIRTH_NO_UNROLL
    for (; k < whole; ++k) add_products<4, vectors, form>(in + k, taps + k, sums);
    FIRTH_NO_UNROLL
    for (; k < end; ++k) {
      if (k + (2 * n) < count) {
        add_products<3, vectors, form>(in + k, taps + k, sums);
      } else if (k + n < count) {
        add_products<2, vectors, form>(in + k, taps + k, sums);
      } else {
        add_products<1, vectors, form>(in + k, taps + k, sums);
      }
    }
  }
  FIRTH_UNROLL
  for (std::size_t i = 0; i < vectors; ++i) {
    Vector<Real> total =
        vectors < sums_in_flight ? sums[i] + sums[(i + vectors) % sums_in_flight] : sums[i];
    if (before != nullptr) total += hn::LoadU(d, before + (i * n));
    hn::StoreU(total, d, out + (i * n));
  }
}

// The same for any number of taps.
template <std::size_t vectors, Form form, class Real>
HWY_INLINE void direct_outputs(const Real* in, const Real* taps, std::size_t count,
                               const Real* before, Real* out) {
  constexpr std::size_t run = taps_per_sum * Lanes{form, lanes<Real>}.channels();
  std::array<Real, vectors * lanes<Real>> totals;  // The output may be input that is still needed.
  for (; count > run; count -= run, in += run, taps += run, before = totals.data()) {
    sum_products<vectors, form>(in, taps, run, before, totals.data());
  }
  sum_products<vectors, form>(in, taps, count, before, out);
}

template <Form form, class Real>
void direct_as(const Strand<Real>& strand, const Real* taps) {
  constexpr std::size_t width = Lanes{form, lanes<Real>}.channels();
  constexpr std::size_t wide = sums_in_flight * lanes<Real>;
  constexpr std::size_t narrow = wide / 2;
  static_assert(narrow <= row_slack);
  const std::size_t count = strand.taps * width;
  const std::size_t samples = strand.outputs * width;
  Real* const out = strand.last_phase ? strand.out : strand.carry;
  const auto before = [&](std::size_t at) {
    return strand.first_phase ? nullptr : strand.carry + at;
  };

  Upcoming upcoming = *strand.upcoming;
  upcoming.in.fetch(count * sizeof(Real) / cache_line);
  std::size_t first = 0;
  for (; first + wide <= samples; first += wide) {
    upcoming.fetch_for(wide * sizeof(Real));
    direct_outputs<sums_in_flight, form>(strand.in + first, taps, count, before(first),
                                         out + first);
  }
  for (; first < samples; first += narrow) {
    upcoming.fetch_for(narrow * sizeof(Real));
    std::array<Real, narrow> last;
    direct_outputs<sums_in_flight / 2, form>(strand.in + first, taps, count, before(first),
                                             last.data());
    // A carry is written whole, since the next phase reads it so.
    std::copy_n(last.data(), strand.last_phase ? std::min(narrow, samples - first) : narrow,
                out + first);
  }
  *strand.upcoming = upcoming;
}

template <class Real>
void direct(const Strand<Real>& strand, const Real* taps) {
  (strand.form == Form::row ? direct_as<Form::row, Real> : direct_as<Form::panel, Real>)(strand,
                                                                                         taps);
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
