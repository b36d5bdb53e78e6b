// Circular convolution of POINTS complex points by one work-group. The host sets POINTS, a power of
// two from 256 to 4096.
//
// Each of the GROUP items holds 16 points in registers, and they change hands through local memory:
//
//     step 1   item t holds points t + GROUP·k          DFT of 16, twiddles
//     step 2   16 points, LAST apart, of a 16th part    DFT of 16, twiddles
//     step 3   points 16·t + k                          DFTs of LAST
//
// The spectrum is left in that order and never sorted. The way back is the same steps in reverse,
// with re and im trading places, which turns a forward transform into an inverse one. An item only
// ever overwrites what it has read itself, so each exchange needs one barrier.

#include "dft.cl"

#define GROUP (POINTS / 16)
#define LAST (GROUP / 16)

// With one point in 16 left empty, no step has bank conflicts.
#define PADDED(index) ((index) + (index) / 16)
#define EXCHANGE_SIZE PADDED(POINTS)

// Where this item's point k lies in each step. Each is a constant away from its point 0.
INLINE int place1(int k) {
  const int item = get_local_id(0);
  return PADDED(item) + PADDED(GROUP) * k;
}

INLINE int place2(int k) {
  const uint item = get_local_id(0);
  return item / LAST * PADDED(GROUP) + item % LAST + PADDED(LAST * k);
}

INLINE int place3(int k) {
  return (int)get_local_id(0) * PADDED(16) + k;
}

#define EXCHANGE(z, exchange, from, to)                                    \
  _Pragma("unroll") for (int k = 0; k < 16; ++k) exchange[from(k)] = z[k]; \
  barrier(CLK_LOCAL_MEM_FENCE);                                            \
  _Pragma("unroll") for (int k = 0; k < 16; ++k) z[k] = exchange[to(k)]

// `twiddles` has six rows of GROUP for step 1, and then six rows of LAST for step 2.
INLINE void twiddle_from(real2* z, global const real2* column, int row_length) {
  real2 powers[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) powers[i] = column[i * row_length];
  twiddle(z, powers);
}

INLINE void twiddle1(real2* z, global const real2* twiddles) {
  twiddle_from(z, twiddles + get_local_id(0), GROUP);
}

INLINE void twiddle2(real2* z, global const real2* twiddles) {
  twiddle_from(z, twiddles + 6 * GROUP + get_local_id(0) % LAST, LAST);
}

INLINE void last_dfts(real2* z) {
#pragma unroll
  for (int first = 0; first < 16; first += LAST) {
    if (LAST == 2) dft2(z + first, z + first + 1);
    if (LAST == 4) dft4(z + first, 1);
    if (LAST == 8) dft8(z + first);
    if (LAST == 16) dft16(z);
  }
}

INLINE void group_forward(real2* z, global const real2* twiddles, local real2* exchange) {
  dft16(z);
  twiddle1(z, twiddles);
  EXCHANGE(z, exchange, place1, place2);
  dft16(z);
  twiddle2(z, twiddles);
  EXCHANGE(z, exchange, place2, place3);
  last_dfts(z);
}

// Takes and leaves points as step 1 holds them, and leaves re and im swapped. `spectrum` is laid
// out the same way: what item t holds in z[k] after step 3 is at t + GROUP·k.
INLINE void group_convolve(real2* z, global const real2* spectrum, global const real2* twiddles,
                           local real2* exchange) {
  group_forward(z, twiddles, exchange);
#pragma unroll
  for (int k = 0; k < 16; ++k) z[k] = times(z[k], spectrum[get_local_id(0) + GROUP * k]).yx;
  last_dfts(z);
  EXCHANGE(z, exchange, place3, place2);
  twiddle2(z, twiddles);
  dft16(z);
  EXCHANGE(z, exchange, place2, place1);
  twiddle1(z, twiddles);
  dft16(z);
}
