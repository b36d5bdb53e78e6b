#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "dsp/coding.hpp"
#include "dsp/native/kernels.hpp"
#include "dsp/samples.hpp"

namespace firth::dsp::native {

/// A distance between rows of `frames` samples that is an odd number of cache lines, so that the
/// rows of a strip do not compete for the same few places in the cache.
template <class Real>
[[nodiscard]] constexpr std::size_t row_stride(std::size_t frames) noexcept {
  constexpr std::size_t line = cache_line / sizeof(Real);
  return (divide_up(frames, line) | 1) * line;
}

/// Moves one stream's samples in host memory to rows and back, as its Coding says.
///
/// Each call takes some neighbouring channels, of which `channel` is the stream's number for the
/// first. Workers with different numbers may call at the same time.
template <class Real>
class Converter {
 public:
  Converter(const Coding& coding, const Kernels<Real>& kernels, std::size_t workers)
      : kernels_(kernels),
        range_(coding.range),
        zeros_(2 * coding.channels()),
        counts_(is_integer(coding.out) ? workers : 0,
                std::vector<ChannelCounts>(coding.channels())) {
    const std::vector<double> parts = coding.split_baseline();
    baseline_.assign(parts.begin(), parts.end());
  }

  void gather(const Samples& from, std::size_t channel, Real* rows, std::size_t stride) const {
    if (from.frames == 0) return;
    kernels_.gather(from.view(), &(from.centred ? zeros_ : baseline_)[2 * channel], rows, stride);
  }

  void scatter(const Real* rows, std::size_t stride, const Samples& to, std::size_t channel,
               std::size_t worker) {
    ChannelCounts* counts = counts_.empty() ? nullptr : &counts_[worker][channel];
    kernels_.scatter(rows, stride, to.view(), &baseline_[2 * channel], range_, counts);
  }

  /// Adds to `totals` what has been counted since the last call.
  void collect_counts(std::span<ChannelCounts> totals) noexcept {
    for (std::vector<ChannelCounts>& counts : counts_) move_counts(counts, totals);
  }

 private:
  Kernels<Real> kernels_;
  IntegerRange range_;
  std::vector<Real> baseline_;
  std::vector<Real> zeros_;
  std::vector<std::vector<ChannelCounts>> counts_;  // For each worker.
};

}  // namespace firth::dsp::native
