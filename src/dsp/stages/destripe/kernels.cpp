// A vector holds consecutive frames of one channel, within one run. Runs that are shorter than a
// vector, which only slow signals have, go sample by sample.
#include "dsp/stages/destripe/kernels.hpp"

#include <limits>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/stages/destripe/kernels.cpp"
#include <hwy/foreach_target.h>

#include "dsp/rows/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

template <class Real>
using OneLane = hn::CappedTag<Real, 1>;

template <class D>
HWY_INLINE hn::Vec<D> zero_unless_finite(D d, hn::Vec<D> values) {
  const auto infinity = hn::Set(d, std::numeric_limits<hn::TFromD<D>>::infinity());
  return hn::IfThenElseZero(hn::Abs(values) < infinity, values);
}

template <class D, class Real>
HWY_INLINE void sum_runs_with(D d, const Real* samples, std::size_t run, std::span<Real> sums) {
  for (Real& sum : sums) {
    auto total = hn::Zero(d);
    for (const Real* const end = samples + run; samples < end; samples += hn::Lanes(d)) {
      total += zero_unless_finite(d, hn::Abs(hn::LoadU(d, samples)));
    }
    sum = hn::GetLane(hn::SumOfLanes(d, total));
  }
}

template <class Real>
void sum_runs(const Real* samples, std::size_t run, std::span<Real> sums) {
  if (run < lanes<Real>) return sum_runs_with(OneLane<Real>(), samples, run, sums);
  sum_runs_with(Tag<Real>(), samples, run, sums);
}

template <class D, class Real>
HWY_INLINE void smooth_at(D d, const Real* sums, std::span<const Real> window, Real* levels) {
  // The window's length is even. Its halves take turns, so that neither waits for its last sum.
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (std::size_t k = 0; k < window.size(); k += 2) {
    even = hn::MulAdd(hn::Set(d, window[k]), hn::LoadU(d, sums + k), even);
    odd = hn::MulAdd(hn::Set(d, window[k + 1]), hn::LoadU(d, sums + k + 1), odd);
  }
  hn::StoreU(even + odd, d, levels);
}

template <class Real>
void smooth(const Real* sums, std::span<const Real> window, std::span<Real> levels) {
  const std::size_t count = levels.size();
  const std::size_t step = count < lanes<Real> ? 1 : lanes<Real>;
  for (std::size_t next = 0; next < count; next += step) {
    const std::size_t first = std::min(next, count - step);
    if (step == 1) {
      smooth_at(OneLane<Real>(), sums + first, window, &levels[first]);
    } else {
      smooth_at(Tag<Real>(), sums + first, window, &levels[first]);
    }
  }
}

enum class LevelUse : std::uint8_t { divide, subtract };

template <LevelUse use, class D, class Real>
HWY_INLINE void use_levels_with(D d, LevelledRuns<Real> from, Strands<Real> rows) {
  const Real per_frame = 1 / static_cast<Real>(from.run);
  const auto first_shares = hn::Iota(d, 0) * hn::Set(d, per_frame);
  const auto advance = hn::Set(d, per_frame * static_cast<Real>(hn::Lanes(d)));
  for (std::size_t channel = 0; channel < from.channels; ++channel) {
    const Real* samples = from.samples.data + (channel * from.samples.stride);
    const Real* const levels = from.levels.data + (channel * from.levels.stride);
    Real* row = rows.data + (channel * rows.stride);
    for (std::size_t run = 0; run < from.runs; ++run) {
      const auto start = hn::Set(d, levels[run]);
      const auto rise = hn::Set(d, levels[run + 1] - levels[run]);
      auto shares = first_shares;
      for (const Real* const end = samples + from.run; samples < end;
           samples += hn::Lanes(d), row += hn::Lanes(d), shares += advance) {
        const auto level = hn::MulAdd(rise, shares, start);
        const auto values = hn::LoadU(d, samples);
        if constexpr (use == LevelUse::divide) {
          // The rows lie too far apart for the hardware to see the next runs coming.
          prefetch_far(samples, static_cast<std::ptrdiff_t>(from.runs * from.run * sizeof(Real)));
          hn::StoreU(zero_unless_finite(d, values / level), d, row);
        } else {
          hn::StoreU(hn::NegMulAdd(level, hn::LoadU(d, row), values), d, row);
        }
      }
    }
  }
}

template <LevelUse use, class Real>
void use_levels(const LevelledRuns<Real>& from, Strands<Real> rows) {
  if (from.run < lanes<Real>) return use_levels_with<use>(OneLane<Real>(), from, rows);
  use_levels_with<use>(Tag<Real>(), from, rows);
}

template <class Real>
DestripeKernels<Real> destripe_kernels_of() {
  return {sum_runs<Real>, smooth<Real>, use_levels<LevelUse::divide, Real>,
          use_levels<LevelUse::subtract, Real>};
}

std::tuple<DestripeKernels<float>, DestripeKernels<double>> destripe_kernels() {
  return {destripe_kernels_of<float>(), destripe_kernels_of<double>()};
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(destripe_kernels);

template <class Real>
DestripeKernels<Real> select_destripe_kernels(const schedule::CpuExecutor& executor) {
  return std::get<DestripeKernels<Real>>(
      HWY_DISPATCH_TABLE(destripe_kernels)[executor.simd_index()]());
}

template DestripeKernels<float> select_destripe_kernels(const schedule::CpuExecutor&);
template DestripeKernels<double> select_destripe_kernels(const schedule::CpuExecutor&);

}  // namespace firth::dsp::cpu
#endif
