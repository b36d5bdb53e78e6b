// The host's side of convert.cl.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dsp/rows/converter.hpp"
#include "dsp/rows/kernel_context.hpp"

namespace firth::dsp::opencl {

class OpenClConverter final : public Converter {
 public:
  OpenClConverter(const KernelContext& context, const Conversion& conversion);

  void clear(const Samples& rows) override;
  void add(const Samples& from, const Samples& to) override;
  void pad(const Samples& signal, End end, Pad pad, const Samples& padding) override;
  void read(const Samples& rows, void* to) override;
  void write(const void* from, const Samples& rows) override;
  void collect_counts(std::span<ChannelCounts> totals) override;

 private:
  void to_rows(const Samples& from, const Samples& rows, std::size_t channel) override;
  void from_rows(const Samples& rows, const Samples& to, std::size_t channel) override;

  template <class... Arguments>
  void launch(const Kernel& kernel, const Samples& stored, const Samples& rows, std::size_t channel,
              const Arguments&... arguments) const;
  [[nodiscard]] Samples without_gaps(const Samples& rows);
  void fetch_counts();

  KernelContext context_;
  GroupProgram built_;
  Kernel gather_, scatter_, add_, clear_, pad_;
  RawBuffer in_baseline_;
  RawBuffer zeros_;  // The baseline of centred samples.
  RawBuffer out_baseline_;
  RawBuffer gapless_;  // For read() and write().

  // The device counts in 32 bits, and is read before a count can have gone all the way round.
  Buffer<std::uint32_t> device_counts_;
  std::uint64_t frames_counted_ = 0;
  std::vector<std::uint32_t> fetched_counts_;
  std::vector<std::uint32_t> known_counts_;
  std::vector<ChannelCounts> counts_;
};

}  // namespace firth::dsp::opencl
