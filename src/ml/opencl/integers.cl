// The primitives that have integers among their operands, with a work-item for each value. The host
// sets GROUP, the work-items in a group.
//
// A tensor that may hold either floats or longs is passed as words, with a flag that says which.

#include "views.cl"

// As firth::ElementType.
enum { FLOAT32, BOOLEAN, INT8, UINT8, INT16, UINT16, INT32, UINT32 };

// The first operands that could not be combined. `combination` is COPY until there are any.
typedef struct {
  int combination;
  int unused;
  long a;
  long b;
} Fault;

// As firth::ml::Indexing.
typedef struct {
  uint outer;
  uint length;
  uint inner;
  uint count;
  uint has_index_per_value;
} Indexing;

INLINE long integer_at(global const uint* words, int offset, bool holds_longs) {
  if (holds_longs) return ((global const long*)words)[offset];
  const float value = as_float(words[offset]);
  if (fabs(value) < 0x1p63f) return (long)value;
  if (isnan(value)) return 0;
  return value < 0 ? LONG_MIN : LONG_MAX;
}

INLINE long wrapped(long value, int type) {
  switch (type) {
      // clang-format off
    case BOOLEAN: return value != 0;
    case INT8:    return (char)value;
    case UINT8:   return (uchar)value;
    case INT16:   return (short)value;
    case UINT16:  return (ushort)value;
    case INT32:   return (int)value;
    case UINT32:  return (uint)value;
    default:      return value;
      // clang-format on
  }
}

// A negative power is a fraction, and so 0, unless the base is 1 or −1.
INLINE ulong integer_power(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  ulong result = 1;
  for (ulong bits = exponent, square = base; bits != 0; bits >>= 1, square *= square) {
    if (bits & 1) result *= square;
  }
  return result;
}

// Unsigned arithmetic wraps around, where signed would be undefined.
INLINE long combined(int combination, long a, long b, long c, global Fault* fault) {
  const bool divides = combination == DIVIDE || combination == REMAINDER;
  if ((divides && b == 0) || (combination == INDEX && (a < -b || a >= b))) {
    if (atomic_cmpxchg(&fault->combination, COPY, combination) == COPY) {
      fault->a = a;
      fault->b = b;
    }
    return 0;
  }
  switch (combination) {
      // clang-format off
    case ADD:       return (ulong)a + (ulong)b;
    case SUBTRACT:  return (ulong)a - (ulong)b;
    case MULTIPLY:  return (ulong)a * (ulong)b;
    case DIVIDE:    return b == -1 ? (long)(0 - (ulong)a) : a / b;
    case REMAINDER: return b == -1 ? 0 : a % b;
    case POWER:     return integer_power(a, b);
    case MINIMUM:   return min(a, b);
    case MAXIMUM:   return max(a, b);
    case INDEX:     return a < 0 ? a + b : a;
    case GREATER:   return a > b;
    case EQUAL:     return a == b;
    case CHOOSE:    return a != 0 ? b : c;
    default:        return a;
      // clang-format on
  }
}

// Bit i of `longs` is set if operand i holds longs.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void integer_map(
    Views views, uint positions, int combination, int type, uint longs, global const uint* a,
    global const uint* b, global const uint* c, global uint* out, global Fault* fault) {
  const uint item = get_global_id(0);
  if (item >= positions) return;
  const int4 offsets = offsets_at(&views, item / views.sizes[0], 1) +
                       (int)(item % views.sizes[0]) * AS_INT4(views.strides[0]);
  const long x = integer_at(a, offsets.x, longs & 1);
  const long y = combination != COPY ? integer_at(b, offsets.y, longs & 2) : 0;
  const long z = combination == CHOOSE ? integer_at(c, offsets.z, longs & 4) : 0;
  const long result = wrapped(combined(combination, x, y, z, fault), type);
  if (type > BOOLEAN) {
    ((global long*)out)[offsets.w] = result;
  } else {
    out[offsets.w] = as_uint((float)result);
  }
}

// The offset in the tensor of picked value number `picked`, or −1.
INLINE int offset_of(const Indexing* indexing, global const long* indices, uint picked) {
  const uint row = picked / indexing->inner;
  const int index = indices[indexing->has_index_per_value ? picked : row % indexing->count];
  if (index < 0) return -1;
  return (row / indexing->count * indexing->length + index) * indexing->inner +
         picked % indexing->inner;
}

INLINE void copy_value(global const uint* from, uint from_offset, global uint* to, uint to_offset,
                       bool holds_longs) {
  if (holds_longs) {
    ((global long*)to)[to_offset] = ((global const long*)from)[from_offset];
  } else {
    to[to_offset] = from[from_offset];
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void gather(
    Indexing indexing, uint holds_longs, global const uint* in, global const long* indices,
    global const uint* filler, global uint* out) {
  const uint picked = get_global_id(0);
  if (picked >= indexing.outer * indexing.count * indexing.inner) return;
  const int offset = offset_of(&indexing, indices, picked);
  copy_value(offset < 0 ? filler : in, max(offset, 0), out, picked, holds_longs);
}

// In these two, `out` holds a copy of the tensor already.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scatter(Indexing indexing,
                                                                       uint holds_longs,
                                                                       global const long* indices,
                                                                       global const uint* updates,
                                                                       global uint* out) {
  const uint picked = get_global_id(0);
  if (picked >= indexing.outer * indexing.count * indexing.inner) return;
  const int offset = offset_of(&indexing, indices, picked);
  if (offset >= 0) copy_value(updates, picked, out, offset, holds_longs);
}

// An item takes all the indices of one outer and inner position. So no two add to one value, and
// the order of the sums is fixed.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scatter_add(
    Indexing indexing, global const long* indices, global const float* updates, global float* out) {
  const uint item = get_global_id(0);
  if (item >= indexing.outer * indexing.inner) return;
  uint picked = item / indexing.inner * indexing.count * indexing.inner + item % indexing.inner;
  for (uint i = 0; i < indexing.count; ++i, picked += indexing.inner) {
    const int offset = offset_of(&indexing, indices, picked);
    if (offset >= 0) out[offset] += updates[picked];
  }
}

// Output number `index` of SplitMix64 from the state `seed`, as in native/integers.cpp.
INLINE ulong split_mix(ulong seed, ulong index) {
  ulong bits = seed + (index + 1) * 0x9E3779B97F4A7C15UL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9UL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBUL;
  return bits ^ (bits >> 31);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void random_values(uint count,
                                                                             uint stream,
                                                                             global const long* key,
                                                                             global float* out) {
  const uint item = get_global_id(0);
  if (item < count) out[item] = (int)(split_mix(split_mix(*key, stream), item) >> 40) * 0x1p-24f;
}
