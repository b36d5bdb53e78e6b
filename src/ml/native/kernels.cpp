#include "ml/native/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ml/native/kernels.cpp"
#include <hwy/foreach_target.h>

#include "ml/native/multiply-inl.hpp"
#include "ml/native/runs-inl.hpp"

namespace firth::ml::native::HWY_NAMESPACE {

static_assert(lanes <= widest_vector);

Kernels all_kernels() {
  return {hwy::TargetName(HWY_TARGET), combine, activate, fold, multiply};
}

}  // namespace firth::ml::native::HWY_NAMESPACE

#if HWY_ONCE
namespace firth::ml::native {

HWY_EXPORT(all_kernels);

Kernels select_kernels() {
  return HWY_DYNAMIC_DISPATCH(all_kernels)();
}

}  // namespace firth::ml::native
#endif
