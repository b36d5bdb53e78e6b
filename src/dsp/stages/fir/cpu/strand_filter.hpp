#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/thread_pool.hpp"
#include "dsp/stages/fir/cpu/fft_plan.hpp"
#include "dsp/stages/fir/cpu/kernels.hpp"
#include "dsp/stages/fir/filter_bank.hpp"

namespace firth::dsp::cpu {

/// Some taps of every filter of a bank, in the form that one kernel takes them.
template <class Real>
class StrandFilter {
 public:
  /// With a plan, which must outlive it, it filters by overlap-save; with none, by direct sums.
  StrandFilter(const FilterBank& bank, TapRange taps, Lanes lanes, const FftPlan<Real>* plan,
               const Kernels<Real>& kernels, ThreadPool& pool);

  [[nodiscard]] bool is_direct() const noexcept { return plan_ == nullptr; }

  /// The reals of working memory that apply() needs.
  [[nodiscard]] std::size_t work_size() const noexcept {
    return plan_ == nullptr ? 0 : 2 * plan_->reals();
  }

  /// The reals of Strand::carry: the sums so far, or their spectrum and what has been spoiled.
  [[nodiscard]] std::size_t carry_size(std::size_t outputs) const noexcept {
    if (phases_.count() == 1) return 0;
    return (plan_ == nullptr ? row_slack : plan_->reals()) + (outputs * width_);
  }

  /// The taps or spectrum of the strand whose first channel is `channel`. Unless all share their
  /// taps, that is a multiple of its width.
  [[nodiscard]] const Real* table_of(std::size_t channel, std::size_t phase) const noexcept {
    return table(table_of_strand_[channel / width_], phase);
  }

  void apply(std::size_t channel, std::size_t phase, const Strand<Real>& strand, Real* work) const {
    const Real* values = table_of(channel, phase);
    if (plan_ == nullptr) {
      kernels_.direct(strand, values);
    } else {
      kernels_.overlap_save(strand, *plan_, {values, shared_}, work);
    }
  }

 private:
  using Filters = std::vector<std::uint32_t>;  // One for each channel of a strand.

  [[nodiscard]] std::vector<Filters> find_tables(const FilterBank& bank);
  void write_taps(const FilterBank& bank, TapRange taps, const Filters& filters, std::size_t phase,
                  std::span<Real> block) const;

  [[nodiscard]] Real* table(std::size_t index, std::size_t phase) const noexcept {
    return tables_.as<Real>() + (((index * phases_.count()) + phase) * table_size_);
  }

  const FftPlan<Real>* plan_;
  Kernels<Real> kernels_;
  Phases phases_;
  std::size_t width_;
  bool shared_;
  std::size_t table_size_;
  std::vector<std::size_t> table_of_strand_;
  AlignedBuffer tables_;  // For each distinct strand and each phase, its taps or their spectrum.
};

}  // namespace firth::dsp::cpu
