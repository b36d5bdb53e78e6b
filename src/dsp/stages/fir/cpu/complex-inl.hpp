// Vectors of complex numbers, and small DFTs between them.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_COMPLEX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_COMPLEX_INL
#undef FIRTH_COMPLEX_INL
#else
#define FIRTH_COMPLEX_INL
#endif

#include <numbers>

#include "dsp/rows/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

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

/// The DFT of n vectors, lane by lane, for n up to 8. Every index is known when it is compiled.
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
      // The twiddle is `turn` eighths clockwise. A quarter turn only swaps re and im.
      constexpr Real diagonal = std::numbers::sqrt2_v<Real> / 2;
      const std::size_t turn = k * 8 / n;
      Complex<Real> t = odd[k];
      if (turn % 2 != 0) t = t * Complex<Real>::broadcast(diagonal, -diagonal);
      if (turn < 2) {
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

template <class Real, std::size_t n>
HWY_INLINE void transpose(std::array<Complex<Real>, n>& z) {
  std::array<Vector<Real>, n> re;
  std::array<Vector<Real>, n> im;
  FIRTH_UNROLL
  for (std::size_t k = 0; k < n; ++k) {
    re[k] = z[k].re;
    im[k] = z[k].im;
  }
  transpose<Real>(re);
  transpose<Real>(im);
  FIRTH_UNROLL
  for (std::size_t k = 0; k < n; ++k) z[k] = {re[k], im[k]};
}

enum class Direction : std::uint8_t { forward, inverse };

/// Reduces a polynomial of `radix` terms modulo each factor z − r·ωᵏ, lane by lane, and back.
template <class Real, std::size_t radix>
struct Butterfly {
  using Points = std::array<Complex<Real>, radix>;

  std::array<Complex<Real>, radix - 1> powers;  ///< r, r², …

  /// With the same twiddles in every lane.
  static HWY_INLINE Butterfly of_part(const Real* twiddles) {
    Butterfly butterfly;
    FIRTH_UNROLL
    for (std::size_t k = 1; k < radix; ++k, twiddles += 2) {
      butterfly.powers[k - 1] = Complex<Real>::broadcast(twiddles[0], twiddles[1]);
    }
    return butterfly;
  }

  HWY_INLINE void forward(Points& z) const {
    FIRTH_UNROLL
    for (std::size_t k = 1; k < radix; ++k) z[k] = z[k] * powers[k - 1];
    dft(z);
  }

  HWY_INLINE void inverse(Points& z) const {
    inverse_dft(z);
    FIRTH_UNROLL
    for (std::size_t k = 1; k < radix; ++k) z[k] = z[k].times_conjugate(powers[k - 1]);
  }

  template <Direction direction>
  HWY_INLINE void apply(Points& z) const {
    direction == Direction::forward ? forward(z) : inverse(z);
  }
};

template <std::size_t n, class Real>
HWY_INLINE std::array<Complex<Real>, n> load_points(const Real* from, std::size_t apart) {
  std::array<Complex<Real>, n> z;
  FIRTH_UNROLL
  for (std::size_t k = 0; k != n; ++k) z[k] = Complex<Real>::load(from + (k * apart));
  return z;
}

template <class Real, std::size_t n>
HWY_INLINE void store_points(const std::array<Complex<Real>, n>& z, Real* to, std::size_t apart) {
  FIRTH_UNROLL
  for (std::size_t k = 0; k < n; ++k) z[k].store(to + (k * apart));
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
