#pragma once

#include <cstddef>

#include "dsp/rows/kernel_context.hpp"
#include "dsp/stages/fir/opencl/row_filter.hpp"

namespace firth::dsp::opencl {

/// The host's side of direct.cl.
class DirectFilter final : public RowFilter {
 public:
  DirectFilter(const KernelContext& context, const FilterBank& bank, TapRange taps);

  void apply(const RowTile& tile) override;

 private:
  const KernelContext* context_;
  GroupProgram built_;
  Kernel kernel_;
  RawBuffer taps_;
};

}  // namespace firth::dsp::opencl
