#pragma once

#include <algorithm>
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

/// Rows in host memory, from one channel on.
template <class Real>
[[nodiscard]] Strands<Real> rows_from(const Samples& rows, std::size_t channel) noexcept {
  return {static_cast<Real*>(rows.view().at(channel, 0)),
          static_cast<std::size_t>(rows.channel_stride)};
}

/// Moves one stream's samples in host memory to strands and back, as its Coding says.
///
/// Each call takes some neighbouring channels, of which `channel` is the stream's number for the
/// first. Workers with different numbers may call at the same time.
template <class Real>
class Converter {
 public:
  Converter(const Coding& coding, const Kernels<Real>& kernels, std::size_t workers)
      : kernels_(kernels),
        range_(coding.range),
        has_baseline_(coding.has_baseline),
        counts_(is_integer(coding.out) ? workers : 0,
                std::vector<ChannelCounts>(coding.channels())) {
    const std::vector<double> parts = coding.split_baseline();
    for (std::size_t lane = 0; lane < coding.channels() + kernels.lanes; ++lane) {
      const std::size_t channel = std::min(lane, coding.channels() - 1);
      nearest_.push_back(static_cast<Real>(parts[2 * channel]));
      rest_.push_back(static_cast<Real>(parts[(2 * channel) + 1]));
    }
  }

  void gather(const Samples& from, std::size_t channel, Strands<Real> to) const {
    if (from.frames == 0) return;
    const Baselines<Real> own{&nearest_[channel], &rest_[channel]};
    kernels_.gather(from.view(), has_baseline_ && !from.centred ? own : Baselines<Real>{}, to);
  }

  void scatter(Strands<Real> from, const Samples& to, std::size_t channel, std::size_t worker) {
    ChannelCounts* counts = counts_.empty() ? nullptr : &counts_[worker][channel];
    kernels_.scatter(from, to.view(), &nearest_[channel], range_, counts);
  }

  /// As Kernels::stream.
  void stream(Strands<Real> from, const Samples& to) const { kernels_.stream(from, to.view()); }

  /// Adds to `totals` what has been counted since the last call.
  void collect_counts(std::span<ChannelCounts> totals) noexcept {
    for (std::vector<ChannelCounts>& counts : counts_) move_counts(counts, totals);
  }

 private:
  Kernels<Real> kernels_;
  IntegerRange range_;
  bool has_baseline_;
  std::vector<Real> nearest_;
  std::vector<Real> rest_;
  std::vector<std::vector<ChannelCounts>> counts_;  // For each worker.
};

}  // namespace firth::dsp::native
