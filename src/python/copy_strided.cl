// Copies between two arrays of one shape, each with strides of its own.

#define MOST_AXES 16

// StridedCopy in shared_device.cpp is the host's side of this. All but `unit` count units.
typedef struct {
  long unit;  // In bytes: 1, 2, 4 or 8.
  long count, axes;
  long from_offset, to_offset;
  long shape[MOST_AXES], from_strides[MOST_AXES], to_strides[MOST_AXES];
} Copy;

kernel void copy_strided(Copy copy, global const uchar* from, global uchar* to) {
  long rest = get_global_id(0);
  if (rest >= copy.count) return;
  long source = copy.from_offset;
  long target = copy.to_offset;
  // Unrolled, or each work-item would copy the argument to slow memory.
#pragma unroll
  for (int axis = MOST_AXES - 1; axis >= 0; --axis) {
    if (axis >= copy.axes) continue;
    const long index = rest % copy.shape[axis];
    rest /= copy.shape[axis];
    source += index * copy.from_strides[axis];
    target += index * copy.to_strides[axis];
  }
  if (copy.unit == 1) to[target] = from[source];
  if (copy.unit == 2) ((global ushort*)to)[target] = ((global const ushort*)from)[source];
  if (copy.unit == 4) ((global uint*)to)[target] = ((global const uint*)from)[source];
  if (copy.unit == 8) ((global ulong*)to)[target] = ((global const ulong*)from)[source];
}
