// Maps of float32, which are bound by memory. The host sets GROUP, the work-items in a group, and
// SIDE, that of a transposed tile, which divides GROUP.

#include "views.cl"

INLINE float4 load_strided(global const float* from, int offset, int stride, int count) {
  if (stride == 0) return from[offset];
  return load_four(from, as_int4(four_from(offset, stride)), count,
                   stride == 1 && count >= 4 && (offset & 3) == 0);
}

static __attribute__((noinline)) float4 power_or_remainder(int combination, float4 a, float4 b) {
  return combination == POWER ? pow(a, b) : fmod(a, b);
}

INLINE float4 combined(int combination, float4 a, float4 b, float4 c) {
  switch (combination) {
      // clang-format off
    case COPY:         return a;
    case ADD:          return a + b;
    case SUBTRACT:     return a - b;
    case MULTIPLY:     return a * b;
    case DIVIDE:       return a / b;
    case POWER:
    case REMAINDER:    return power_or_remainder(combination, a, b);
    case MINIMUM:      return (b < a) | isnan(b) ? b : a;
    case MAXIMUM:      return (b > a) | isnan(b) ? b : a;
    case PRELU:        return a < 0.0f ? a * b : a;
    case GREATER:      return a > b ? (float4)1 : (float4)0;
    case EQUAL:        return a == b ? (float4)1 : (float4)0;
    case MULTIPLY_ADD: return a * b + c;
    default:           return a != 0.0f ? b : c;
      // clang-format on
  }
}

// An item takes four neighbours along the fastest axis, in one load where they are aligned.
INLINE void map_four(const Views* views, uint items, int combination, Activation activation,
                     global const float* a, global const float* b, global const float* c,
                     global float* out) {
  const uint item = get_global_id(0);
  if (item >= items) return;
  uint first = 4 * item;
  int4 offsets = AS_INT4(views->offsets);
  if (views->rank > 1) {
    const uint items_in_row = (views->sizes[0] + 3) / 4;
    first = 4 * (item % items_in_row);
    offsets = offsets_at(views, item / items_in_row, 1);
  }
  const int4 strides = AS_INT4(views->strides[0]);
  offsets += (int)first * strides;
  const int count = views->sizes[0] - first;

  const float4 x = load_strided(a, offsets.x, strides.x, count);
  const float4 y = combination != COPY ? load_strided(b, offsets.y, strides.y, count) : (float4)0;
  const float4 z =
      combination >= MULTIPLY_ADD ? load_strided(c, offsets.z, strides.z, count) : (float4)0;
  store_four(activated(activation, combined(combination, x, y, z)), out,
             as_int4(four_from(offsets.w, strides.w)), count,
             strides.w == 1 && count >= 4 && (offsets.w & 3) == 0);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void map(
    Views views, uint items, int combination, Activation activation, global const float* a,
    global const float* b, global const float* c, global float* out) {
  map_four(&views, items, combination, activation, a, b, c, out);
}

// The same with no power or remainder, and no activation but relu. Knowing that, the compiler needs
// half the registers, so twice as many items wait for memory at once.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void simple_map(
    Views views, uint items, int combination, Activation activation, global const float* a,
    global const float* b, global const float* c, global float* out) {
  if (combination == POWER || combination == REMAINDER) return;
  activation.kind = activation.kind == RELU ? RELU : IDENTITY;
  map_four(&views, items, combination, activation, a, b, c, out);
}

// The functions that networks rarely have, of a dense tensor. They need so many registers and so
// much code that they would slow every kernel with an activation.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void rare_function(uint count, int kind,
                                                                             global const float* in,
                                                                             global float* out) {
  const uint item = get_global_id(0);
  if (item >= count) return;
  const float x = in[item];
  switch (kind) {
      // clang-format off
    case SIN:   out[item] = sin(x); break;
    case COS:   out[item] = cos(x); break;
    case ATAN:  out[item] = atan(x); break;
    case FLOOR: out[item] = floor(x); break;
    case CEIL:  out[item] = ceil(x); break;
    default:    out[item] = rint(x);
      // clang-format on
  }
}

// A copy whose output is dense along axis 0 and whose input is along axis 1. A group moves one tile
// through local memory, so that neighbouring items read neighbours and write neighbours.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void transpose(Views views,
                                                                         global const float* in,
                                                                         global float* out) {
  local float tile[SIDE][SIDE + 1];  // The odd width puts a column's values in different banks.

  const uint across = (views.sizes[0] + SIDE - 1) / SIDE;
  const uint down = (views.sizes[1] + SIDE - 1) / SIDE;
  const uint group = get_group_id(0);
  const int first_column = group % across * SIDE;
  const int first_row = group / across % down * SIDE;
  const int columns = views.sizes[0] - first_column;
  const int rows = views.sizes[1] - first_row;
  const int4 offsets = offsets_at(&views, group / across / down, 2) +
                       first_column * AS_INT4(views.strides[0]) +
                       first_row * AS_INT4(views.strides[1]);
  const int lane = (uint)get_local_id(0) % SIDE;
  const int first_line = (uint)get_local_id(0) / SIDE;

  // All of an item's loads are under way before the first is needed.
  float held[SIDE * SIDE / GROUP];
#pragma unroll
  for (int i = 0; i < SIDE * SIDE / GROUP; ++i) {
    const int column = first_line + i * (GROUP / SIDE);
    held[i] = in[offsets.x + min(column, columns - 1) * views.strides[0].a + min(lane, rows - 1)];
  }
#pragma unroll
  for (int i = 0; i < SIDE * SIDE / GROUP; ++i)
    tile[first_line + i * (GROUP / SIDE)][lane] = held[i];
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < SIDE * SIDE / GROUP; ++i) {
    const int row = first_line + i * (GROUP / SIDE);
    if (row < rows && lane < columns)
      out[offsets.w + row * views.strides[1].out + lane] = tile[lane][row];
  }
}
