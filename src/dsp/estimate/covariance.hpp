#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "dsp/estimate/dot_products.hpp"
#include "dsp/plan/selection.hpp"

namespace firth::dsp {

/// The covariances of some channels about their means, summed over windows. They do not depend on
/// the number of threads.
class Covariance {
 public:
  /// It keeps every pair within each of the `sets`, which number the channels from 0. `executor`
  /// outlives it.
  Covariance(schedule::CpuExecutor& executor, std::size_t channels,
             const std::vector<ChannelList>& sets);

  /// `rows` has one window of each channel. A frame in which any is not finite is set to 0 in all
  /// of them, and does not count.
  void add(std::span<const std::span<double>> rows);

  void clear();

  [[nodiscard]] double frames() const { return sum_of(channels_, channels_); }
  [[nodiscard]] double at(std::size_t a, std::size_t b) const;

 private:
  [[nodiscard]] double sum_of(std::size_t a, std::size_t b) const;
  void add_products(std::span<const std::span<double>> rows);

  schedule::CpuExecutor* executor_;
  cpu::DotKernel kernel_;
  std::size_t channels_;

  // One more channel is 1 in each frame that counts, so its products give the means and the count.
  std::vector<double> counted_;

  // Channels are taken in threes. These are the pairs of threes, in order and the greater first.
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<cpu::DotProducts> totals_;
  std::vector<cpu::DotProducts> latest_;
};

}  // namespace firth::dsp
