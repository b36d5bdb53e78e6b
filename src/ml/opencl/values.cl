// Four values at a time: loading, storing and activating them.

// Arrays stay in registers only if the functions that take them are inlined.
#define INLINE static inline __attribute__((always_inline))

// As firth::Activation. The kinds from SIN on are never fused, and only map.cl computes them.
enum {
  IDENTITY,
  RELU,
  CLIP,
  LEAKY_RELU,
  ELU,
  SELU,
  HARD_SIGMOID,
  HARD_SWISH,
  SIGMOID,
  SILU,
  TANH,
  GELU,
  GELU_TANH,
  SOFTPLUS,
  MISH,
  ABS,
  SQRT,
  EXP,
  LOG,
  ERF,
  SIN,
  COS,
  ATAN,
  FLOOR,
  CEIL,
  ROUND
};

typedef struct {
  int kind;
  float a;
  float b;
} Activation;

// A comparison with a NaN is false, so these two keep one.
INLINE float4 limited(float4 x, float low, float high) {
  x = x < low ? (float4)low : x;
  return x > high ? (float4)high : x;
}

INLINE float4 softplus(float4 x) {
  return limited(x, 0, INFINITY) + log1p(exp(-fabs(x)));
}

INLINE float4 sigmoid(float4 x) {
  return 1.0f / (1.0f + exp(-x));
}

// Not inlined, so that a kernel has one copy of it and is not short of registers on its account.
static __attribute__((noinline)) float4 other_activation(int kind, float a, float b, float4 x) {
  switch (kind) {
      // clang-format off
    case CLIP:         return limited(x, a, b);
    case LEAKY_RELU:   return x < 0.0f ? a * x : x;
    case ELU:
    case SELU:         return (kind == ELU ? 1.0f : b) * (x < 0.0f ? a * expm1(x) : x);
    case HARD_SIGMOID: return limited(a * x + b, 0, 1);
    case HARD_SWISH:   return x * limited((x + 3.0f) * (1.0f / 6), 0, 1);
    case SIGMOID:      return sigmoid(x);
    case SILU:         return x * sigmoid(x);
    case TANH:         return tanh(x);
    case GELU:         return 0.5f * x * erfc(-M_SQRT1_2_F * x);
    case GELU_TANH:    return x * sigmoid(M_2_SQRTPI_F * M_SQRT2_F * x * (1.0f + 0.044715f * x * x));
    case SOFTPLUS:     return softplus(x);
    case MISH:         return x * tanh(softplus(x));
    case ABS:          return fabs(x);
    case SQRT:         return sqrt(x);
    case EXP:          return exp(x);
    case LOG:          return log(x);
    default:           return erf(x);
      // clang-format on
  }
}

INLINE float4 activated(Activation activation, float4 x) {
  if (activation.kind == IDENTITY) return x;
  if (activation.kind == RELU) return x < 0.0f ? (float4)0 : x;
  return other_activation(activation.kind, activation.a, activation.b, x);
}

// The values at the first `count` of four offsets, and zeros for the rest. If `whole`, the offsets
// are adjacent and start at a multiple of four, and `count` is at least four.
INLINE float4 load_four(global const float* from, int4 offsets, int count, bool whole) {
  if (whole) return *(global const float4*)(from + offsets.x);
  return (float4)(count > 0 ? from[offsets.x] : 0, count > 1 ? from[offsets.y] : 0,
                  count > 2 ? from[offsets.z] : 0, count > 3 ? from[offsets.w] : 0);
}

INLINE void store_four(float4 values, global float* to, int4 offsets, int count, bool whole) {
  if (whole) {
    *(global float4*)(to + offsets.x) = values;
    return;
  }
  if (count > 0) to[offsets.x] = values.x;
  if (count > 1) to[offsets.y] = values.y;
  if (count > 2) to[offsets.z] = values.z;
  if (count > 3) to[offsets.w] = values.w;
}

// Unsigned, since those past the end of a tensor may be past the end of an int.
INLINE uint4 four_from(uint first, uint step) {
  return first + step * (uint4)(0, 1, 2, 3);
}
