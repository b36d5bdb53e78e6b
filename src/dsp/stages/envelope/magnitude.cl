// The magnitudes of complex samples. An item has one frame of one channel.

#include "../../rows/real.cl"

// The rows of `in` are the real parts of all channels, and then their imaginary parts. Offsets and
// strides count samples.
kernel void magnitudes(global const real* in, long in_offset, long in_stride, global real* out,
                       long out_offset, long out_stride, global const real* signs, long frames) {
  const long frame = get_global_id(0);
  const long channel = get_global_id(1);
  if (frame >= frames) return;
  global const real* parts = in + in_offset + channel * in_stride + frame;
  const real x = parts[0];
  const real y = parts[(long)get_global_size(1) * in_stride];
  out[out_offset + channel * out_stride + frame] = signs[channel] * hypot(x, y);
}
