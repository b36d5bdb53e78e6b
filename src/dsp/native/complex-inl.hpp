// Vectors of complex numbers, and small DFTs between them.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_COMPLEX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_COMPLEX_INL
#undef FIRTH_COMPLEX_INL
#else
#define FIRTH_COMPLEX_INL
#endif

#include "dsp/native/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::native::HWY_NAMESPACE {

/// The reals in one element: see fft_plan.hpp.
template <class Real>
inline constexpr std::size_t element = 2 * lanes<Real>;

template <class Real>
struct Complex {
  Vector<Real> re;
  Vector<Real> im;

  static HWY_INLINE Complex load(const Real* from) {
    return {hn::Load(Tag<Real>(), from), hn::Load(Tag<Real>(), from + lanes<Real>)};
  }

  static HWY_INLINE Complex broadcast(Real re, Real im) {
    return {hn::Set(Tag<Real>(), re), hn::Set(Tag<Real>(), im)};
  }

  HWY_INLINE void store(Real* to) const {
    hn::Store(re, Tag<Real>(), to);
    hn::Store(im, Tag<Real>(), to + lanes<Real>);
  }

  HWY_INLINE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  HWY_INLINE Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  HWY_INLINE Complex operator*(Complex z) const {
    return {hn::NegMulAdd(im, z.im, re * z.re), hn::MulAdd(re, z.im, im * z.re)};
  }
  HWY_INLINE Complex times_conjugate(Complex z) const {
    return {hn::MulAdd(im, z.im, re * z.re), hn::NegMulAdd(re, z.im, im * z.re)};
  }
};

// cos(2π·k/16), for k from 0 to 4.
inline constexpr std::array<double, 5> sixteenths = {
    1, 0.92387953251128675613, 0.70710678118654752440, 0.38268343236508977173, 0};

/// The DFT of n vectors, lane by lane, for n up to 16. Every index is known when it is compiled.
template <class Real, std::size_t n>
HWY_INLINE void dft(std::array<Complex<Real>, n>& z) {
  if constexpr (n > 1) {
    std::array<Complex<Real>, n / 2> even;
    std::array<Complex<Real>, n / 2> odd;
    FIRTH_UNROLL
    for (std::size_t k = 0; k < n / 2; ++k) {
      even[k] = z[2 * k];
      odd[k] = z[(2 * k) + 1];
    }
    dft(even);
    dft(odd);
    FIRTH_UNROLL
    for (std::size_t k = 0; k < n / 2; ++k) {
      // The twiddle is `turn` sixteenths clockwise. A quarter turn only swaps re and im.
      const std::size_t turn = k * 16 / n;
      Complex<Real> t = odd[k];
      if (turn % 4 != 0) {
        t = t * Complex<Real>::broadcast(static_cast<Real>(sixteenths[turn % 4]),
                                         static_cast<Real>(-sixteenths[4 - (turn % 4)]));
      }
      if (turn < 4) {
        z[k] = even[k] + t;
        z[k + (n / 2)] = even[k] - t;
      } else {
        z[k] = {even[k].re + t.im, even[k].im - t.re};
        z[k + (n / 2)] = {even[k].re - t.im, even[k].im + t.re};
      }
    }
  }
}

/// n times the inverse of dft(): the same transform, with re and im trading places.
template <class Real, std::size_t n>
HWY_INLINE void inverse_dft(std::array<Complex<Real>, n>& z) {
  FIRTH_UNROLL
  for (std::size_t k = 0; k < n; ++k) z[k] = {z[k].im, z[k].re};
  dft(z);
  FIRTH_UNROLL
  for (std::size_t k = 0; k < n; ++k) z[k] = {z[k].im, z[k].re};
}

template <class Real>
HWY_INLINE void transpose(std::array<Complex<Real>, lanes<Real>>& z) {
  Square<Real> re;
  Square<Real> im;
  FIRTH_UNROLL
  for (std::size_t k = 0; k < lanes<Real>; ++k) {
    re[k] = z[k].re;
    im[k] = z[k].im;
  }
  transpose<Real>(re);
  transpose<Real>(im);
  FIRTH_UNROLL
  for (std::size_t k = 0; k < lanes<Real>; ++k) z[k] = {re[k], im[k]};
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
