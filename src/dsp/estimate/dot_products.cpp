#include "dsp/estimate/dot_products.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/estimate/dot_products.cpp"
#include <hwy/foreach_target.h>

#include "dsp/rows/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

void add_dot_products(const DotRows& a, const DotRows& b, std::size_t frames, DotProducts& totals) {
  constexpr Tag<double> d;
  std::array<Vector<double>, dot_rows * dot_rows> sums;
  sums.fill(hn::Zero(d));
  const std::size_t whole = round_down(frames, lanes<double>);
  for (std::size_t frame = 0; frame < whole; frame += lanes<double>) {
    std::array<Vector<double>, dot_rows> others;
    FIRTH_UNROLL
    for (std::size_t j = 0; j < dot_rows; ++j) others[j] = in_register(hn::LoadU(d, b[j] + frame));
    FIRTH_UNROLL
    for (std::size_t i = 0; i < dot_rows; ++i) {
      const Vector<double> own = in_register(hn::LoadU(d, a[i] + frame));
      FIRTH_UNROLL
      for (std::size_t j = 0; j < dot_rows; ++j) {
        sums[(i * dot_rows) + j] = hn::MulAdd(own, others[j], sums[(i * dot_rows) + j]);
      }
    }
  }
  FIRTH_UNROLL
  for (std::size_t pair = 0; pair < sums.size(); ++pair) {
    const std::size_t i = pair / dot_rows;
    const std::size_t j = pair % dot_rows;
    totals[i][j] += hn::GetLane(hn::SumOfLanes(d, sums[pair]));
    for (std::size_t frame = whole; frame < frames; ++frame)
      totals[i][j] += a[i][frame] * b[j][frame];
  }
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(add_dot_products);

DotKernel select_dot_kernel(const schedule::CpuExecutor& executor) {
  return HWY_DISPATCH_TABLE(add_dot_products)[executor.simd_index()];
}

}  // namespace firth::dsp::cpu
#endif
