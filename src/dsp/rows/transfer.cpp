#include "dsp/rows/transfer.hpp"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/rows/transfer.cpp"
#include <hwy/foreach_target.h>

#include "dsp/rows/transfer-inl.hpp"

namespace firth::dsp::cpu::HWY_NAMESPACE {

std::tuple<TransferKernels<float>, TransferKernels<double>> transfer_kernels() {
  return {{lanes<float>, gather<float>, scatter<float>, stream<float>},
          {lanes<double>, gather<double>, scatter<double>, stream<double>}};
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(transfer_kernels);

template <class Real>
TransferKernels<Real> select_transfer_kernels(const schedule::CpuExecutor& executor) {
  return std::get<TransferKernels<Real>>(
      HWY_DISPATCH_TABLE(transfer_kernels)[executor.simd_index()]());
}

template TransferKernels<float> select_transfer_kernels(const schedule::CpuExecutor& executor);
template TransferKernels<double> select_transfer_kernels(const schedule::CpuExecutor& executor);

}  // namespace firth::dsp::cpu
#endif
