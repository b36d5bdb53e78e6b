#include "dsp/stages/fir/cpu/strand_filter.hpp"

#include <algorithm>
#include <map>

namespace firth::dsp::cpu {

template <class Real>
StrandFilter<Real>::StrandFilter(const FilterBank& bank, TapRange taps, Lanes lanes,
                                 const FftPlan<Real>* plan, const Kernels<Real>& kernels,
                                 ThreadPool& pool)
    : plan_(plan),
      kernels_(kernels),
      phases_{taps.count, bank.decimate()},
      width_(lanes.channels()),
      shared_(plan != nullptr && width_ > 1 && bank.filters() == 1),
      table_size_((plan == nullptr ? phases_.length() : plan->size()) * (shared_ ? 1 : width_)) {
  const std::vector<Filters> distinct = find_tables(bank);
  tables_.reserve(distinct.size() * phases_.count() * table_size_ * sizeof(Real));

  std::vector<AlignedBuffer> scratch(pool.threads());
  pool.run(distinct.size(), [&](std::size_t index, std::size_t worker) {
    for (std::size_t phase = 0; phase < phases_.count(); ++phase) {
      Real* const values = table(index, phase);
      if (plan == nullptr) {
        write_taps(bank, taps, distinct[index], phase, {values, table_size_});
        continue;
      }
      scratch[worker].reserve(2 * plan->reals() * sizeof(Real));
      Real* const block = scratch[worker].as<Real>();
      write_taps(bank, taps, distinct[index], phase, {block, plan->reals()});
      kernels.transform(*plan, block, block + plan->reals());
      for (std::size_t i = 0; i < table_size_; ++i) values[i] = block[shared_ ? i * width_ : i];
    }
  });
}

// Gives strands whose channels have the same filters the same table, and returns those of each.
template <class Real>
auto StrandFilter<Real>::find_tables(const FilterBank& bank) -> std::vector<Filters> {
  const std::span<const std::uint32_t> filter_of_channel = bank.filter_of_channel();
  std::vector<Filters> distinct;
  std::map<Filters, std::size_t> known;
  Filters filters(width_);
  for (std::size_t first = 0; first < filter_of_channel.size(); first += width_) {
    for (std::size_t lane = 0; lane < width_; ++lane) {
      filters[lane] = filter_of_channel[std::min(first + lane, filter_of_channel.size() - 1)];
    }
    const auto [place, is_new] = known.try_emplace(filters, distinct.size());
    if (is_new) distinct.push_back(filters);
    table_of_strand_.push_back(place->second);
  }
  return distinct;
}

// One phase's taps, as the direct sums take them or as the block to transform.
template <class Real>
void StrandFilter<Real>::write_taps(const FilterBank& bank, TapRange taps, const Filters& filters,
                                    std::size_t phase, std::span<Real> block) const {
  std::fill(block.begin(), block.end(), Real{0});
  for (std::size_t k = 0; k < phases_.length(phase); ++k) {
    std::size_t frame = k;
    double scale = 1;
    if (plan_ != nullptr) {
      // Placed at −k, the taps correlate, and the outputs to keep come first. What wraps around
      // changes its sign, and the inverse transform lacks its scale.
      frame = k == 0 ? 0 : plan_->size() - k;
      scale = (k == 0 ? 2 : -2) / static_cast<double>(plan_->size());
    }
    for (std::size_t lane = 0; lane < width_; ++lane) {
      const double tap = bank.oldest_first(filters[lane], taps, phase + (k * phases_.decimate));
      block[(frame * width_) + lane] = static_cast<Real>(tap * scale);
    }
  }
}

template class StrandFilter<float>;
template class StrandFilter<double>;

}  // namespace firth::dsp::cpu
