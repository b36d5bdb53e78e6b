#include "dsp/native/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "dsp/native/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/native/kernels.cpp"
#include <hwy/foreach_target.h>

#include "dsp/native/direct-inl.hpp"
#include "dsp/native/overlap_save-inl.hpp"
#include "dsp/native/transfer-inl.hpp"

namespace firth::dsp::native::HWY_NAMESPACE {

template <class Real>
Kernels<Real> kernels_for() {
  return {lanes<Real>,  gather<Real>,           scatter<Real>,   stream<Real>,
          direct<Real>, direct_in_frames<Real>, transform<Real>, overlap_save<Real>};
}

std::tuple<Kernels<float>, Kernels<double>> all_kernels() {
  return {kernels_for<float>(), kernels_for<double>()};
}

}  // namespace firth::dsp::native::HWY_NAMESPACE

#if HWY_ONCE
namespace firth::dsp::native {

HWY_EXPORT(all_kernels);

template <class Real>
Kernels<Real> select_kernels(std::string_view target) {
  return std::get<Kernels<Real>>(HWY_DISPATCH_TABLE(all_kernels)[dispatch_index(target)]());
}

template Kernels<float> select_kernels(std::string_view target);
template Kernels<double> select_kernels(std::string_view target);

}  // namespace firth::dsp::native
#endif
