// Sorts an array of vectors, each lane apart from the others, with a bitonic network.
//
// To merge two sorted halves, element i is first ordered against its mirror image, size − 1 − i.
// That leaves the small values in the lower half and both halves bitonic, and a bitonic run is
// sorted by ordering elements half its size apart, then a quarter, and so on.
//
// Every step puts the greater value at the higher index. So an array of any length is sorted as if
// infinities filled it up to a power of two, and those need not exist.
//
// Stores are what limits a network, so a pass takes up to eight evenly spaced elements through
// three steps in registers.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_SORT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_SORT_INL
#undef FIRTH_SORT_INL
#else
#define FIRTH_SORT_INL
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "dsp/rows/lookahead.hpp"
#include "dsp/rows/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

template <class Real>
HWY_INLINE Vector<Real> infinities() {
  return hn::Set(Tag<Real>(), std::numeric_limits<Real>::infinity());
}

/// `count` aligned vectors, one after another, with no NaN among them.
template <class Real>
struct Column {
  Real* data;
  std::size_t count;

  [[nodiscard]] HWY_INLINE Vector<Real> get(std::size_t index) const {
    return hn::Load(Tag<Real>(), data + (index * lanes<Real>));
  }

  HWY_INLINE void set(std::size_t index, Vector<Real> value) const {
    hn::Store(value, Tag<Real>(), data + (index * lanes<Real>));
  }

  /// Up to `size` elements from `first` on, which exists.
  [[nodiscard]] HWY_INLINE Column part(std::size_t first, std::size_t size) const {
    return {data + (first * lanes<Real>), std::min(size, count - first)};
  }
};

template <class Real, std::size_t size>
using Registers = std::array<Vector<Real>, size>;

template <class Value>
HWY_INLINE void order(Value& low, Value& high) {
  const Value least = hn::Min(low, high);
  high = hn::Max(low, high);
  low = least;
}

// Orders each register against the one whose number differs in the bits of `mask`.
template <class Value, std::size_t size>
HWY_INLINE void order_pairs(std::array<Value, size>& values, std::size_t mask) {
  FIRTH_UNROLL
  for (std::size_t i = 0; i < size; ++i) {
    if (i < (i ^ mask)) order(values[i], values[i ^ mask]);
  }
}

/// What a run of elements holds before a pass.
enum class Run : std::uint8_t { unsorted, sorted_halves, bitonic };

template <Run run, class Value, std::size_t size>
HWY_INLINE void sort_registers(std::array<Value, size>& values) {
  if constexpr (run == Run::unsorted) {
    // Batcher's odd-even merge sort, which needs 19 comparisons where a bitonic one needs 24.
    static_assert(size == 8);
    constexpr std::array<std::array<int, 2>, 19> pairs = {{{0, 1},
                                                           {2, 3},
                                                           {4, 5},
                                                           {6, 7},
                                                           {0, 2},
                                                           {1, 3},
                                                           {4, 6},
                                                           {5, 7},
                                                           {1, 2},
                                                           {5, 6},
                                                           {0, 4},
                                                           {1, 5},
                                                           {2, 6},
                                                           {3, 7},
                                                           {2, 4},
                                                           {3, 5},
                                                           {1, 2},
                                                           {3, 4},
                                                           {5, 6}}};
    _Pragma("GCC unroll 19") for (const auto& [low, high] : pairs) order(values[low], values[high]);
  } else {
    order_pairs(values, run == Run::sorted_halves ? size - 1 : size / 2);
    if constexpr (size >= 4) order_pairs(values, size / 4);
    if constexpr (size >= 8) order_pairs(values, size / 8);
  }
}

// Sorts the `width` elements of `block` at `offset` in each `spacing`. Halves are merged from
// mirrored offsets. Unless the block is `whole`, infinities stand in for those past its end.
template <Run run, std::size_t width, bool whole, class Real>
HWY_INLINE void sort_group(Column<Real> block, std::size_t offset, std::size_t spacing) {
  const std::size_t upper_offset = run == Run::sorted_halves ? spacing - 1 - offset : offset;
  const auto index = [&](std::size_t i) {
    return (i * spacing) + (i < width / 2 ? offset : upper_offset);
  };
  Registers<Real, width> values;
  FIRTH_UNROLL
  for (std::size_t i = 0; i < width; ++i) {
    values[i] = whole || index(i) < block.count ? block.get(index(i)) : infinities<Real>();
  }
  sort_registers<run>(values);
  FIRTH_UNROLL
  for (std::size_t i = 0; i < width; ++i) {
    if (whole || index(i) < block.count) block.set(index(i), values[i]);
  }
}

// Cuts each run of `size` elements into `width` bitonic ones, which follow each other in order.
template <Run run, std::size_t width, class Real>
HWY_NOINLINE void sorting_pass(Column<Real> column, std::size_t size, Lookahead& given) {
  Lookahead lookahead = given;
  const std::size_t spacing = size / width;
  std::size_t first = 0;
  for (; first + size <= column.count; first += size) {
    const Column<Real> block = column.part(first, size);
    for (std::size_t offset = 0; offset < spacing; ++offset) {
      lookahead.fetch();
      sort_group<run, width, true>(block, offset, spacing);
    }
  }
  given = lookahead;
  if (first == column.count) return;
  for (std::size_t offset = 0; offset < spacing; ++offset) {
    sort_group<run, width, false>(column.part(first, size), offset, spacing);
  }
}

// Sorts each run of `size` elements, at least 16, whose halves are sorted.
template <class Real>
HWY_INLINE void merge_halves(Column<Real> column, std::size_t size, Lookahead& lookahead) {
  // The first pass takes the steps that do not make up a three.
  const int steps = std::countr_zero(size) % 3;
  if (steps == 1) sorting_pass<Run::sorted_halves, 2>(column, size, lookahead);
  if (steps == 2) sorting_pass<Run::sorted_halves, 4>(column, size, lookahead);
  if (steps == 0) sorting_pass<Run::sorted_halves, 8>(column, size, lookahead);
  for (size >>= steps == 0 ? 3 : steps; size > 1; size /= 8) {
    sorting_pass<Run::bitonic, 8>(column, size, lookahead);
  }
}

/// Meanwhile, it fetches more lines than the column has.
template <class Real>
void sort_column(Column<Real> column, Lookahead& lookahead) {
  sorting_pass<Run::unsorted, 8>(column, 8, lookahead);
  for (std::size_t size = 16; size / 2 < column.count; size *= 2) {
    // A last run that has no second half is sorted already.
    const std::size_t rest = column.count % size;
    merge_halves(column.part(0, column.count - (rest <= size / 2 ? rest : 0)), size, lookahead);
  }
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
