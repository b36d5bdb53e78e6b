// The host's side of overlap_save.cl.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dsp/coding.hpp"
#include "dsp/opencl/row_filter.hpp"
#include "dsp/opencl/tuning.hpp"
#include "dsp/opencl/workplace.hpp"

namespace firth::dsp::opencl {

/// The kernels for one size of a work-group's transform, and what the filters that use them share.
struct FftKernels {
  FftKernels(const Workplace& place, const Coding& coding, std::size_t group_points);

  /// Whether the compiled kernels can have work-groups as large as they need.
  [[nodiscard]] bool fit() const;

  const Workplace* workplace;
  std::size_t points;
  bool input_is_finite;
  Program program;
  Kernel convolve_pairs, split_pairs, split_more, convolve_parts, merge_more, merge_pairs;
  Kernel transform_parts, spoil;
  RawBuffer twiddles;
  RawBuffer scratch;
  Buffer<std::uint32_t> suspects;
  std::uint32_t stamp = 0;
};

class FftFilter final : public RowFilter {
 public:
  /// `size` is kernels.points times a power of 16, and more than the taps.
  FftFilter(FftKernels& kernels, const FilterBank& bank, TapRange taps, std::size_t size);

  void apply(const RowTile& tile) override;

 private:
  struct KernelPairs;

  /// Runs `kernel` with one work-item for every 16 of `points` points.
  template <class... Arguments>
  void launch(const Kernel& kernel, std::size_t points, const Arguments&... arguments) const;
  void convolve_in_passes(const RowTile& tile, KernelPairs pairs, std::size_t count);
  void spoil(const RowTile& tile) const;

  FftKernels* kernels_;
  std::size_t size_;
  std::size_t point_bytes_;
  RawBuffer spectra_;
};

}  // namespace firth::dsp::opencl
