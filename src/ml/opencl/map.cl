// Maps and gathers, which are bound by memory. The host sets GROUP, the work-items in a group, and
// SIDE, that of a transposed tile, which divides GROUP.

#include "values.cl"

#define MAX_RANK 8

// As firth::ml::Combination.
enum {
  COPY,
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  POWER,
  MINIMUM,
  MAXIMUM,
  PRELU,
  GREATER,
  EQUAL,
  MULTIPLY_ADD,
  CHOOSE
};

// The views of a, b, c and the output, with the fastest axis first.
typedef struct {
  uint rank;
  uint sizes[MAX_RANK];
  int offsets[4];
  int strides[MAX_RANK][4];
} Views;

#define AS_INT4(numbers) (int4)(numbers[0], numbers[1], numbers[2], numbers[3])

// The offset in each view of position `index` of the axes from `first` on. The loop is unrolled
// because a kernel's argument would otherwise be copied to slow memory.
INLINE int4 offsets_at(const Views* views, uint index, int first) {
  int4 offsets = AS_INT4(views->offsets);
#pragma unroll
  for (int axis = 1; axis < MAX_RANK; ++axis) {
    if (axis < first || axis >= views->rank) continue;
    offsets += (int)(index % views->sizes[axis]) * AS_INT4(views->strides[axis]);
    index /= views->sizes[axis];
  }
  return offsets;
}

INLINE float4 load_strided(global const float* from, int offset, int stride, int count) {
  if (stride == 0) return from[offset];
  return load_four(from, as_int4(four_from(offset, stride)), count,
                   stride == 1 && count >= 4 && (offset & 3) == 0);
}

static __attribute__((noinline)) float4 raised(float4 a, float4 b) {
  return pow(a, b);
}

INLINE float4 combined(int combination, float4 a, float4 b, float4 c) {
  switch (combination) {
      // clang-format off
    case COPY:         return a;
    case ADD:          return a + b;
    case SUBTRACT:     return a - b;
    case MULTIPLY:     return a * b;
    case DIVIDE:       return a / b;
    case POWER:        return raised(a, b);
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

// The same with no power, and no activation but relu. Knowing that, the compiler needs half the
// registers, so twice as many items wait for memory at once.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void simple_map(
    Views views, uint items, int combination, Activation activation, global const float* a,
    global const float* b, global const float* c, global float* out) {
  if (combination == POWER) return;
  activation.kind = activation.kind == RELU ? RELU : IDENTITY;
  map_four(&views, items, combination, activation, a, b, c, out);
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
    held[i] = in[offsets.x + min(column, columns - 1) * views.strides[0][0] + min(lane, rows - 1)];
  }
#pragma unroll
  for (int i = 0; i < SIDE * SIDE / GROUP; ++i)
    tile[first_line + i * (GROUP / SIDE)][lane] = held[i];
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < SIDE * SIDE / GROUP; ++i) {
    const int row = first_line + i * (GROUP / SIDE);
    if (row < rows && lane < columns)
      out[offsets.w + row * views.strides[1][3] + lane] = tile[lane][row];
  }
}

// As firth::ml::Gather, with an item for each output.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void gather(
    uint outputs, uint length, uint inner, uint count, global const float* in,
    global const float* indices, global const float* filler, global float* out) {
  const uint output = get_global_id(0);
  if (output >= outputs) return;
  const uint row = output / inner;
  const int index = as_int(indices[row % count]);
  out[output] = index < 0 ? *filler : in[(row / count * length + index) * inner + output % inner];
}
