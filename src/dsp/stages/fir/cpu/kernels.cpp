#include "dsp/stages/fir/cpu/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/stages/fir/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "dsp/stages/fir/cpu/direct-inl.hpp"
#include "dsp/stages/fir/cpu/overlap_save-inl.hpp"

namespace firth::dsp::cpu::HWY_NAMESPACE {

template <class Real>
Kernels<Real> fir_kernels_for() {
  return {lanes<Real>, direct<Real>, direct_in_frames<Real>, transform<Real>, overlap_save<Real>};
}

std::tuple<Kernels<float>, Kernels<double>> fir_kernels() {
  return {fir_kernels_for<float>(), fir_kernels_for<double>()};
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(fir_kernels);

template <class Real>
Kernels<Real> select_kernels(const schedule::CpuExecutor& executor) {
  return std::get<Kernels<Real>>(HWY_DISPATCH_TABLE(fir_kernels)[executor.simd_index()]());
}

template Kernels<float> select_kernels(const schedule::CpuExecutor& executor);
template Kernels<double> select_kernels(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
#endif
