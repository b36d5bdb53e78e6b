// Overlap-save on one row.
//
// A transform takes a *pair* of consecutive blocks of the same channel, as its real and imaginary
// parts. Real taps keep the two apart, so no channel ever meets another's samples.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_OVERLAP_SAVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_OVERLAP_SAVE_INL
#undef FIRTH_OVERLAP_SAVE_INL
#else
#define FIRTH_OVERLAP_SAVE_INL
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "dsp/native/fft-inl.hpp"
#include "dsp/native/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::native::HWY_NAMESPACE {

template <class Real>
void transform(const FftPlan<Real>& plan, Real* spectrum, Real* work) {
  enter(plan, spectrum, spectrum + plan.size(), work);
  Upcoming nothing;
  run<Real>({&plan, work, Product::none, nullptr, nullptr, &nothing});
  std::copy_n(work, 2 * plan.size(), spectrum);
}

template <class Real>
class OverlapSave {
 public:
  OverlapSave(const Row<Real>& row, const FftPlan<Real>& plan, const Real* spectra, Real* work)
      : row_(row),
        plan_(&plan),
        size_(plan.size()),
        step_(fft_step(size_, row.phases.length(), lanes<Real>)),
        spectra_(spectra),
        work_(work),
        staged_(work + (2 * size_)) {}

  void filter() const {
    for (std::size_t first = 0; first < row_.outputs; first += 2 * step_) {
      const std::size_t outputs = std::min(2 * step_, row_.outputs - first);
      const bool whole = outputs == 2 * step_;
      convolve(first, outputs, whole ? Input::in_place : Input::padded);

      // One input that is not finite spreads to every point of the transform.
      const bool finite = std::isfinite(work_[0]) && std::isfinite(work_[lanes<Real>]);
      if (!finite) convolve(first, outputs, Input::cleaned);

      Real* const out = whole && finite ? row_.out + first : staged_;
      leave(*plan_, work_, step_, out, out + step_);
      if (!finite) spoil(first, outputs);
      if (out == staged_) std::copy_n(staged_, outputs, row_.out + first);
    }
  }

 private:
  enum class Input : std::uint8_t {
    in_place,
    padded,   // Copied, and followed by zeros.
    cleaned,  // The same, with zeros for what is not finite.
  };

  [[nodiscard]] const Real* input(std::size_t phase, std::size_t first) const {
    return row_.in + (phase * row_.phase_stride) + first;
  }

  // Leaves the pair that starts at output `first` in the work, all but its last pass.
  void convolve(std::size_t first, std::size_t outputs, Input how) const {
    const std::size_t phases = row_.phases.count();
    for (std::size_t phase = 0; phase < phases; ++phase) {
      const Real* const in = input(phase, first);
      const Real* re = in;
      if (how != Input::in_place) {
        stage(in, outputs + row_.phases.length(phase) - 1, how);
        re = staged_;
      }
      enter(*plan_, re, re + step_, work_);

      const bool last = phase + 1 == phases;
      const Product product = phase == 0 ? (last ? Product::whole : Product::start)
                                         : (last ? Product::finish : Product::add);
      run<Real>({.plan = plan_,
                 .work = work_,
                 .product = product,
                 .spectrum = spectra_ + (phase * 2 * size_),
                 .sum = work_ + (4 * size_),
                 .upcoming = row_.upcoming});
    }
  }

  void stage(const Real* in, std::size_t count, Input how) const {
    std::copy_n(in, count, staged_);
    std::fill(staged_ + count, staged_ + step_ + size_, Real{0});
    if (how != Input::cleaned) return;
    std::replace_if(staged_, staged_ + count, [](Real x) { return !std::isfinite(x); }, Real{0});
  }

  // Sets the staged outputs that a non-finite input reaches to NaN, as a direct sum would.
  void spoil(std::size_t first, std::size_t outputs) const {
    for (std::size_t phase = 0; phase < row_.phases.count(); ++phase) {
      const Real* const in = input(phase, first);
      const std::size_t taps = row_.phases.length(phase);
      std::size_t done = 0;
      for (std::size_t i = 0; i < outputs + taps - 1; ++i) {
        if (std::isfinite(in[i])) continue;
        const std::size_t begin = std::max(done, i + 1 - std::min(i + 1, taps));
        done = std::min(i + 1, outputs);
        std::fill(staged_ + begin, staged_ + done, std::numeric_limits<Real>::quiet_NaN());
      }
    }
  }

  Row<Real> row_;
  const FftPlan<Real>* plan_;
  std::size_t size_;
  std::size_t step_;
  const Real* spectra_;
  Real* work_;
  Real* staged_;
};

template <class Real>
void overlap_save(const Row<Real>& row, const FftPlan<Real>& plan, const Real* spectra,
                  Real* work) {
  OverlapSave<Real>(row, plan, spectra, work).filter();
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
