#pragma once

#include <cstddef>

#include "dsp/opencl/row_filter.hpp"
#include "dsp/opencl/workplace.hpp"

namespace firth::dsp::opencl {

/// The host's side of direct.cl.
class DirectFilter final : public RowFilter {
 public:
  DirectFilter(const Workplace& workplace, const FilterBank& bank, TapRange taps);

  void apply(const RowTile& tile) override;

 private:
  const Workplace* workplace_;
  std::size_t group_;
  Kernel kernel_;
  RawBuffer taps_;
};

}  // namespace firth::dsp::opencl
