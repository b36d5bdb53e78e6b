#include "ml/native/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/arithmetic.hpp"
#include "schedule/executor.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ml/native/kernels.cpp"
#include <hwy/foreach_target.h>

#include "ml/native/convolve-inl.hpp"
#include "ml/native/maps-inl.hpp"
#include "ml/native/multiply-inl.hpp"

namespace firth::ml::native::HWY_NAMESPACE {

static_assert(lanes <= widest_vector);

Kernels all_kernels() {
  return {lanes, combine, activate, finish, reduce, dot, multiply, convolve, correlate};
}

}  // namespace firth::ml::native::HWY_NAMESPACE

#if HWY_ONCE
namespace firth::ml::native {

HWY_EXPORT(all_kernels);

Kernels kernels_for(const schedule::CpuExecutor& executor) {
  return HWY_DISPATCH_TABLE(all_kernels)[executor.simd_index()]();
}

}  // namespace firth::ml::native
#endif
