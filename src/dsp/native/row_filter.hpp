#pragma once

#include <cstddef>

#include "base/aligned_buffer.hpp"
#include "base/thread_pool.hpp"
#include "dsp/fir/filter_bank.hpp"
#include "dsp/native/fft_plan.hpp"
#include "dsp/native/kernels.hpp"

namespace firth::dsp::native {

/// Some taps of every filter of a bank, in the form that one kernel takes them.
template <class Real>
class RowFilter {
 public:
  /// With a plan, which must outlive it, it filters by overlap-save; with none, by direct sums.
  RowFilter(const FilterBank& bank, TapRange taps, const FftPlan<Real>* plan,
            const Kernels<Real>& kernels, ThreadPool& pool);

  /// The reals of working memory that apply() needs.
  [[nodiscard]] std::size_t work_size() const noexcept {
    return plan_ == nullptr ? 0 : plan_->work_size(phases_.count());
  }

  void apply(std::size_t channel, const Row<Real>& row, Real* work) const {
    const Real* filter = table(bank_->filter_of_channel()[channel], 0);
    if (plan_ == nullptr) {
      kernels_.direct(row, filter);
    } else {
      kernels_.overlap_save(row, *plan_, filter, work);
    }
  }

 private:
  [[nodiscard]] Real* table(std::size_t filter, std::size_t phase) const noexcept {
    return tables_.as<Real>() + (((filter * phases_.count()) + phase) * table_size_);
  }

  const FilterBank* bank_;
  const FftPlan<Real>* plan_;
  Kernels<Real> kernels_;
  Phases phases_;
  std::size_t table_size_;
  AlignedBuffer tables_;  // For each filter and phase, its taps or their spectrum.
};

}  // namespace firth::dsp::native
