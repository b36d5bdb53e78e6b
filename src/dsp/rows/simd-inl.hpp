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

#include "base/os/prefetch.hpp"

#ifndef FIRTH_UNROLL
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define FIRTH_UNROLL _Pragma("GCC unroll 16")
#define FIRTH_NO_UNROLL _Pragma("GCC unroll 1")
#define FIRTH_UNROLL_4 _Pragma("GCC unroll 4")  // For a body as short as its own counting.
#endif

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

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

/// Stops the compiler from loading a vector again for each of its uses.
template <class Value>
HWY_INLINE Value in_register(Value value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !HWY_COMPILER_MSVC
  asm("" : "+v"(value.raw));
#endif
  return value;
}

/// Stops the compiler from keeping what one turn of a loop loads for the next, in registers that
/// the loop needs for more important things.
template <class Sample>
HWY_INLINE const Sample* opaque(const Sample* pointer) {
#if !HWY_COMPILER_MSVC
  asm("" : "+r"(pointer));
#endif
  return pointer;
}

/// Asks for the cache line `bytes` past `base`, which need not exist.
HWY_INLINE void prefetch(const void* base, std::ptrdiff_t bytes) {
  hwy::Prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

/// The same, but only as far as L2.
HWY_INLINE void prefetch_far(const void* base, std::ptrdiff_t bytes) {
  prefetch_to_l2(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

/// Gives `first` the lower halves of both, and `second` the upper ones.
template <class Real>
HWY_INLINE void trade_halves([[maybe_unused]] Vector<Real>& first,
                             [[maybe_unused]] Vector<Real>& second) {
#if HWY_TARGET != HWY_SCALAR
  const Vector<Real> lower = hn::ConcatLowerLower(Tag<Real>(), second, first);
  second = hn::ConcatUpperUpper(Tag<Real>(), second, first);
  first = lower;
#endif
}

/// Swaps lanes with vectors: all the lanes, or with half as many vectors, those of each half.
template <class Real, std::size_t n>
HWY_INLINE void transpose([[maybe_unused]] std::array<Vector<Real>, n>& square) {
#if HWY_TARGET != HWY_SCALAR
  // Interleaving row i with row i + n/2, log2(n) times over, transposes n rows of n. x86 does that
  // cheaply only within 128-bit blocks, so those are transposed first and then moved whole.
  constexpr Tag<Real> d;
  constexpr std::size_t block = 16 / sizeof(Real);
  static_assert(lanes<Real> <= 4 * block, "vectors of over 512 bits need another round");
  FIRTH_UNROLL
  for (std::size_t round = 1; round < block; round *= 2) {
    const auto old = square;
    FIRTH_UNROLL
    for (std::size_t pair = 0; pair < n / 2; ++pair) {
      const std::size_t row = (pair / (block / 2) * block) + (pair % (block / 2));
      square[2 * pair] = hn::InterleaveLower(d, old[row], old[row + (block / 2)]);
      square[(2 * pair) + 1] = hn::InterleaveUpper(d, old[row], old[row + (block / 2)]);
    }
  }
  if constexpr (lanes<Real> == 4 * block) {
    FIRTH_UNROLL
    for (std::size_t pair = 0; pair < n / 2; ++pair) {
      const std::size_t row = (pair / block * 2 * block) + (pair % block);
      const Vector<Real> upper = square[row];
      square[row] = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(square[row + block]), upper);
      square[row + block] = hn::OddEvenBlocks(square[row + block], hn::SwapAdjacentBlocks(upper));
    }
  }
  if constexpr (n == lanes<Real> && n > block) {
    FIRTH_UNROLL
    for (std::size_t row = 0; row < n / 2; ++row) {
      trade_halves<Real>(square[row], square[row + (n / 2)]);
    }
  }
#endif
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
