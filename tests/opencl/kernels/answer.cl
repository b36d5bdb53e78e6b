#include "parts/tens.cl"
#include "units.cl"

kernel void answer(global int* out) {
  *out = TENS + units();
}
