// Circular convolution: an FFT, a product and the inverse, fused. fft_plan.hpp has the method.
//
//     first pass      two real rows → work             enter()
//     radix-4 passes  depth first, until a block fits L1
//     leaves          last DFT, product, first inverse DFT, all in registers
//     radix-4 passes  back up again
//     last pass       work → two real rows             leave()
//
// Going depth first, a block is transformed, multiplied and restored while it is in the cache.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_FFT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_FFT_INL
#undef FIRTH_FFT_INL
#else
#define FIRTH_FFT_INL
#endif

#include "dsp/native/complex-inl.hpp"
#include "dsp/native/fft_plan.hpp"
#include "dsp/native/lookahead.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::native::HWY_NAMESPACE {

// A block of this size goes pass by pass. With its twists and spectrum it fits a 32 KiB cache.
inline constexpr std::size_t breadth_first_bytes = 8192;

/// What the leaves do with the spectrum X, given the taps' spectrum H.
enum class Product : std::uint8_t {
  none,    ///< work = X
  start,   ///< sum = X·H
  add,     ///< sum += X·H
  finish,  ///< work = inverse(sum + X·H)
  whole,   ///< work = inverse(X·H)
};

template <class Real>
struct Transform {
  const FftPlan<Real>* plan;
  Real* work;
  Product product;
  const Real* spectrum;
  Real* sum;
  Upcoming* upcoming;

  [[nodiscard]] bool inverts() const { return product >= Product::finish; }
};

template <std::size_t radix, class Real>
void enter_with(const Real* re, const Real* im, std::size_t size, Real* work) {
  constexpr Tag<Real> d;
  const std::size_t part = size / radix;
  for (std::size_t i = 0; i < part; i += lanes<Real>) {
    std::array<Complex<Real>, radix> z;
    FIRTH_UNROLL
    for (std::size_t k = 0; k < radix; ++k) {
      z[k] = {hn::LoadU(d, re + i + (k * part)), hn::LoadU(d, im + i + (k * part))};
    }
    dft(z);
    FIRTH_UNROLL
    for (std::size_t k = 0; k < radix; ++k) z[k].store(work + (2 * (i + (k * part))));
  }
}

template <std::size_t radix, class Real>
void leave_with(const Real* work, std::size_t size, std::size_t count, Real* re, Real* im) {
  constexpr Tag<Real> d;
  const std::size_t part = size / radix;
  for (std::size_t i = 0; i < part; i += lanes<Real>) {
    std::array<Complex<Real>, radix> z;
    FIRTH_UNROLL
    for (std::size_t k = 0; k < radix; ++k) {
      z[k] = Complex<Real>::load(work + (2 * (i + (k * part))));
    }
    inverse_dft(z);
    FIRTH_UNROLL
    for (std::size_t k = 0; k < radix; ++k) {
      if (i + (k * part) >= count) break;
      hn::StoreU(z[k].re, d, re + i + (k * part));
      hn::StoreU(z[k].im, d, im + i + (k * part));
    }
  }
}

/// The first pass, which reads plan.size() points.
template <class Real>
void enter(const FftPlan<Real>& plan, const Real* re, const Real* im, Real* work) {
  (plan.first_radix() == 4 ? enter_with<4, Real> : enter_with<8, Real>)(re, im, plan.size(), work);
}

/// The last pass, which writes the first `count` points: a whole number of vectors.
template <class Real>
void leave(const FftPlan<Real>& plan, const Real* work, std::size_t count, Real* re, Real* im) {
  (plan.first_radix() == 4 ? leave_with<4, Real> : leave_with<8, Real>)(work, plan.size(), count,
                                                                        re, im);
}

enum class Direction : std::uint8_t { forward, inverse };

// One pass over `blocks` neighbouring blocks of `block_size` reals.
template <Direction direction, class Real>
HWY_NOINLINE void radix4(Real* HWY_RESTRICT block, std::size_t block_size, std::size_t blocks,
                         const Real* HWY_RESTRICT twiddles) {
  using Z = Complex<Real>;
  const std::size_t quarter = block_size / 4;
  for (; blocks > 0; --blocks, block += block_size, twiddles += 6) {
    const Z r1 = Z::broadcast(twiddles[0], twiddles[1]);
    const Z r2 = Z::broadcast(twiddles[2], twiddles[3]);
    const Z r3 = Z::broadcast(twiddles[4], twiddles[5]);
    for (Real* at = block; at != block + quarter; at += element<Real>) {
      std::array z = {Z::load(at), Z::load(at + quarter), Z::load(at + (2 * quarter)),
                      Z::load(at + (3 * quarter))};
      if constexpr (direction == Direction::forward) {
        z = {z[0], z[1] * r1, z[2] * r2, z[3] * r3};
        dft(z);
      } else {
        inverse_dft(z);
        z = {z[0], z[1].times_conjugate(r1), z[2].times_conjugate(r2), z[3].times_conjugate(r3)};
      }
      FIRTH_UNROLL
      for (std::size_t k = 0; k < 4; ++k) z[k].store(at + (k * quarter));
    }
  }
}

// Takes reals [first, end) of the work through their leaves.
template <Product product, class Real>
HWY_NOINLINE void leaves_with(const Transform<Real>& given, std::size_t first, std::size_t end) {
  using Z = Complex<Real>;
  constexpr std::size_t n = lanes<Real>;
  const Transform<Real> t = given;
  const Real* const twists = t.plan->twists();
  // As many lines as a leaf has keep pace with the samples.
  constexpr std::size_t lines = divide_up(n * element<Real> * sizeof(Real), cache_line);
  Upcoming upcoming = *t.upcoming;
  for (std::size_t leaf = first; leaf < end; leaf += n * element<Real>) {
    upcoming.in.fetch(lines);
    upcoming.out.fetch(lines);

    std::array<Z, n> z;
    FIRTH_UNROLL
    for (std::size_t k = 0, at = leaf; k < n; ++k, at += element<Real>) {
      z[k] = Z::load(t.work + at) * Z::load(twists + at);
    }
    transpose(z);
    dft(z);

    FIRTH_UNROLL
    for (std::size_t k = 0, at = leaf; k < n; ++k, at += element<Real>) {
      if constexpr (product != Product::none) z[k] = z[k] * Z::load(t.spectrum + at);
      if constexpr (product == Product::add || product == Product::finish) {
        z[k] = z[k] + Z::load(t.sum + at);
      }
      if constexpr (product == Product::none) z[k].store(t.work + at);
      if constexpr (product == Product::start || product == Product::add) z[k].store(t.sum + at);
    }

    if constexpr (product >= Product::finish) {
      inverse_dft(z);
      transpose(z);
      FIRTH_UNROLL
      for (std::size_t k = 0, at = leaf; k < n; ++k, at += element<Real>) {
        z[k].times_conjugate(Z::load(twists + at)).store(t.work + at);
      }
    }
  }
  *t.upcoming = upcoming;
}

template <class Real>
void leaves(const Transform<Real>& t, std::size_t first, std::size_t end) {
  static constexpr std::array variants = {
      leaves_with<Product::none, Real>, leaves_with<Product::start, Real>,
      leaves_with<Product::add, Real>, leaves_with<Product::finish, Real>,
      leaves_with<Product::whole, Real>};
  variants[static_cast<std::size_t>(t.product)](t, first, end);
}

// Takes blocks [block, block + blocks) of one pass, each of `size` reals, down to their leaves and
// back.
template <class Real>
// NOLINTNEXTLINE(misc-no-recursion)
void descend(const Transform<Real>& t, std::size_t pass, std::size_t size, std::size_t block,
             std::size_t blocks) {
  if (size == element<Real>) {
    leaves(t, block * size, (block + blocks) * size);
  } else if (blocks > 1 && blocks * size * sizeof(Real) > breadth_first_bytes) {
    descend(t, pass, size, block, blocks / 2);
    descend(t, pass, size, block + (blocks / 2), blocks / 2);
  } else {
    Real* const data = t.work + (block * size);
    const Real* const twiddles = t.plan->twiddles(pass) + (6 * block);
    radix4<Direction::forward>(data, size, blocks, twiddles);
    descend(t, pass + 1, size / 4, 4 * block, 4 * blocks);
    if (t.inverts()) radix4<Direction::inverse>(data, size, blocks, twiddles);
  }
}

/// Everything between enter() and leave().
template <class Real>
void run(const Transform<Real>& t) {
  const std::size_t radix = t.plan->first_radix();
  descend(t, 0, 2 * t.plan->size() / radix, 0, radix);
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
