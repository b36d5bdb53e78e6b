// What the kernels for maps of float32 and of integers share.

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
  REMAINDER,
  MINIMUM,
  MAXIMUM,
  PRELU,
  INDEX,
  GREATER,
  EQUAL,
  MULTIPLY_ADD,
  CHOOSE
};

// Mesa 22 gets the size of an array of arrays wrong.
typedef struct {
  int a, b, c, out;
} OfEachView;

// The views of a, b, c and the output, with the fastest axis first.
typedef struct {
  uint rank;
  uint sizes[MAX_RANK];
  OfEachView offsets;
  OfEachView strides[MAX_RANK];
} Views;

#define AS_INT4(numbers) (int4)(numbers.a, numbers.b, numbers.c, numbers.out)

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
