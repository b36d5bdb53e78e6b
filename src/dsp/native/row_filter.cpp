#include "dsp/native/row_filter.hpp"

#include <algorithm>
#include <vector>

namespace firth::dsp::native {

template <class Real>
RowFilter<Real>::RowFilter(const FilterBank& bank, TapRange taps, const FftPlan<Real>* plan,
                           const Kernels<Real>& kernels, ThreadPool& pool)
    : bank_(&bank),
      plan_(plan),
      kernels_(kernels),
      phases_{taps.count, bank.decimate()},
      table_size_(plan == nullptr ? phases_.length() : 2 * plan->size()),
      tables_(bank.filters() * phases_.count() * table_size_ * sizeof(Real)) {
  std::vector<AlignedBuffer> work(pool.threads());
  pool.run(bank.filters(), [&](std::size_t filter, std::size_t worker) {
    for (std::size_t phase = 0; phase < phases_.count(); ++phase) {
      Real* const values = table(filter, phase);
      std::fill_n(values, table_size_, Real{0});
      for (std::size_t k = 0; k < phases_.length(phase); ++k) {
        const double tap = bank.oldest_first(filter, taps, phase + (k * phases_.decimate));
        if (plan == nullptr) {
          values[k] = static_cast<Real>(tap);
        } else {
          // Placed at −k, the taps correlate, and the outputs to keep come first. The scale is the
          // one that the inverse transform lacks.
          const std::size_t size = plan->size();
          values[(size - k) % size] = static_cast<Real>(tap / static_cast<double>(size));
        }
      }
      if (plan == nullptr) continue;
      work[worker].reserve(table_size_ * sizeof(Real));
      kernels.transform(*plan, values, work[worker].as<Real>());
    }
  });
}

template class RowFilter<float>;
template class RowFilter<double>;

}  // namespace firth::dsp::native
