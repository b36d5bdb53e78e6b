// Each output is one sum of products. In a panel, each tap multiplies a vector of channels. In a
// row, a vector of taps multiplies as many frames, and the lanes are added up at the end.
#include "dsp/stages/resample/cpu/kernels.hpp"

#include <array>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/stages/resample/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "dsp/rows/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

// So many partial sums keep a multiply-add from waiting for the one before.
inline constexpr std::size_t partial_sums = 4;

// Steps from output to output without dividing.
class OutputCursor {
 public:
  template <class Real>
  explicit OutputCursor(const StrandToResample<Real>& strand)
      : up_(strand.ratio.up),
        whole_step_(strand.ratio.down / up_),
        part_step_(strand.ratio.down % up_),
        row_(strand.first_output % up_),
        part_(row_ * part_step_ % up_) {}

  [[nodiscard]] std::size_t row() const { return row_; }
  [[nodiscard]] std::size_t frame() const { return frame_; }

  HWY_INLINE void next() {
    row_ = row_ + 1 == up_ ? 0 : row_ + 1;
    part_ += part_step_;
    const bool carries = part_ >= up_;
    frame_ += whole_step_ + (carries ? 1 : 0);
    part_ -= carries ? up_ : 0;
  }

 private:
  std::size_t up_;
  std::size_t whole_step_;
  std::size_t part_step_;  // This and `part_` are in frames over `up_`.
  std::size_t row_;
  std::size_t part_;
  std::size_t frame_ = 0;
};

template <class Real>
void resample_panel(const StrandToResample<Real>& strand) {
  constexpr Tag<Real> d;
  constexpr std::size_t n = lanes<Real>;
  const std::size_t length = strand.length;
  OutputCursor cursor(strand);
  for (std::size_t output = 0; output < strand.outputs; ++output, cursor.next()) {
    const Real* const taps = strand.taps + (cursor.row() * length);
    const Real* const in = strand.in + (cursor.frame() * n);
    std::array<Vector<Real>, partial_sums> sums{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    std::size_t tap = 0;
    for (; tap + partial_sums <= length; tap += partial_sums) {
      FIRTH_UNROLL
      for (std::size_t i = 0; i < partial_sums; ++i) {
        sums[i] = hn::MulAdd(hn::Set(d, taps[tap + i]), hn::Load(d, in + ((tap + i) * n)), sums[i]);
      }
    }
    for (; tap < length; ++tap) {
      sums[0] = hn::MulAdd(hn::Set(d, taps[tap]), hn::Load(d, in + (tap * n)), sums[0]);
    }
    hn::Store((sums[0] + sums[1]) + (sums[2] + sums[3]), d, strand.out + (output * n));
  }
}

// The last vector of taps overlaps the one before, so that nothing is read beyond them.
template <class Real>
void resample_row(const StrandToResample<Real>& strand) {
  constexpr Tag<Real> d;
  constexpr std::size_t n = lanes<Real>;
  const std::size_t length = strand.length;
  const std::size_t whole = round_down(length - 1, n);
  const auto counted = hn::FirstN(d, whole + n - length);
  OutputCursor cursor(strand);
  for (std::size_t output = 0; output < strand.outputs; ++output, cursor.next()) {
    const Real* const taps = strand.taps + (cursor.row() * length);
    const Real* const in = strand.in + cursor.frame();
    Vector<Real> even = hn::IfThenZeroElse(
        counted, hn::LoadU(d, taps + length - n) * hn::LoadU(d, in + length - n));
    Vector<Real> odd = hn::Zero(d);
    std::size_t tap = 0;
    for (; tap + (2 * n) <= whole; tap += 2 * n) {
      even = hn::MulAdd(hn::LoadU(d, taps + tap), hn::LoadU(d, in + tap), even);
      odd = hn::MulAdd(hn::LoadU(d, taps + tap + n), hn::LoadU(d, in + tap + n), odd);
    }
    if (tap < whole) odd = hn::MulAdd(hn::LoadU(d, taps + tap), hn::LoadU(d, in + tap), odd);
    strand.out[output] = hn::GetLane(hn::SumOfLanes(d, even + odd));
  }
}

std::tuple<ResampleKernels<float>, ResampleKernels<double>> resample_kernels() {
  return {{resample_row<float>, resample_panel<float>},
          {resample_row<double>, resample_panel<double>}};
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(resample_kernels);

template <class Real>
ResampleKernels<Real> select_resample_kernels(const schedule::CpuExecutor& executor) {
  return std::get<ResampleKernels<Real>>(
      HWY_DISPATCH_TABLE(resample_kernels)[executor.simd_index()]());
}

template ResampleKernels<float> select_resample_kernels<float>(const schedule::CpuExecutor&);
template ResampleKernels<double> select_resample_kernels<double>(const schedule::CpuExecutor&);

}  // namespace firth::dsp::cpu
#endif
