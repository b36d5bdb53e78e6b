// What all the vector kernels share.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_SIMD_INL
#undef FIRTH_SIMD_INL
#else
#define FIRTH_SIMD_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <cstdint>

#ifndef FIRTH_UNROLL
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define FIRTH_UNROLL _Pragma("GCC unroll 16")
#endif

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::native::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::ScalableTag<Real>;

template <class Real>
using Vector = hn::Vec<Tag<Real>>;

template <class Real>
inline constexpr std::size_t lanes = hn::MaxLanes(Tag<Real>());

/// As many vectors as each has lanes.
template <class Real>
using Square = std::array<Vector<Real>, lanes<Real>>;

/// Asks for the cache line `bytes` past `base`, which need not exist.
HWY_INLINE void prefetch(const void* base, std::ptrdiff_t bytes) {
  hwy::Prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

/// Swaps lanes with vectors.
template <class Real>
HWY_INLINE void transpose([[maybe_unused]] Square<Real>& square) {
#if HWY_TARGET != HWY_SCALAR
  // Interleaving row i with row i + n/2, log2(n) times over, transposes n rows of n. x86 does that
  // cheaply only within 128-bit blocks, so those are transposed first and then moved whole.
  constexpr Tag<Real> d;
  constexpr std::size_t n = lanes<Real>;
  constexpr std::size_t block = 16 / sizeof(Real);
  FIRTH_UNROLL
  for (std::size_t round = 1; round < block; round *= 2) {
    const Square<Real> old = square;
    FIRTH_UNROLL
    for (std::size_t pair = 0; pair < n / 2; ++pair) {
      const std::size_t row = (pair / (block / 2) * block) + (pair % (block / 2));
      square[2 * pair] = hn::InterleaveLower(d, old[row], old[row + (block / 2)]);
      square[(2 * pair) + 1] = hn::InterleaveUpper(d, old[row], old[row + (block / 2)]);
    }
  }
  if constexpr (n == 4 * block) {
    FIRTH_UNROLL
    for (std::size_t pair = 0; pair < n / 2; ++pair) {
      const std::size_t row = (pair / block * 2 * block) + (pair % block);
      const Vector<Real> upper = square[row];
      square[row] = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(square[row + block]), upper);
      square[row + block] = hn::OddEvenBlocks(square[row + block], hn::SwapAdjacentBlocks(upper));
    }
  }
  if constexpr (n > block) {
    static_assert(n <= 4 * block, "vectors of over 512 bits need another round");
    FIRTH_UNROLL
    for (std::size_t row = 0; row < n / 2; ++row) {
      const Vector<Real> upper = square[row];
      square[row] = hn::ConcatLowerLower(d, square[row + (n / 2)], upper);
      square[row + (n / 2)] = hn::ConcatUpperUpper(d, square[row + (n / 2)], upper);
    }
  }
#endif
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
