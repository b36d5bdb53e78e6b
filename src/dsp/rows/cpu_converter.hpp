#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dsp/rows/converter.hpp"
#include "dsp/rows/transfer.hpp"

namespace firth::dsp::cpu {

/// Rows in host memory, from one channel on.
template <class Real>
[[nodiscard]] Strands<Real> rows_from(const Samples& rows, std::size_t channel) noexcept {
  return {static_cast<Real*>(rows.view().at(channel, 0)),
          static_cast<std::size_t>(rows.channel_stride)};
}

/// Besides a Converter's own calls, which use the executor's threads, it has some for a stage's
/// tasks, so that samples are converted while they are in the cache. Each of those takes some
/// neighbouring channels, of which `channel` is the stage's number for the first. Different threads
/// may make them at the same time.
template <class Real>
class CpuConverter final : public Converter {
 public:
  CpuConverter(schedule::CpuExecutor& executor, const Conversion& conversion);

  /// The channels of a panel.
  [[nodiscard]] std::size_t lanes() const noexcept { return kernels_.lanes; }

  void gather(const Samples& from, std::size_t channel, Strands<Real> to) const;
  void scatter(Strands<Real> from, const Samples& to, std::size_t channel, std::size_t thread);

  /// As TransferKernels::stream.
  void stream(Strands<Real> from, const Samples& to) const { kernels_.stream(from, to.view()); }

  void clear(const Samples& rows) override;
  void add(const Samples& from, const Samples& to) override;
  void pad(const Samples& signal, End end, Pad pad, const Samples& padding) override;
  void read(const Samples& rows, void* to) override;
  void write(const void* from, const Samples& rows) override;
  void collect_counts(std::span<ChannelCounts> totals) override;

 private:
  void to_rows(const Samples& from, const Samples& rows, std::size_t channel) override;
  void from_rows(const Samples& rows, const Samples& to, std::size_t channel) override;

  template <class Function>
  void in_strips(const Samples& samples, const Function& function);

  ThreadPool* pool_;
  TransferKernels<Real> kernels_;
  std::vector<Real> nearest_;  // These two are the input's split baseline.
  std::vector<Real> rest_;
  std::vector<Real> out_baseline_;
  std::vector<std::vector<ChannelCounts>> counts_;  // For each thread.
};

}  // namespace firth::dsp::cpu
