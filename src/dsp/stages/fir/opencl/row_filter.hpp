// Filters that run on rows in a device's memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dsp/stages/fir/convolver.hpp"

namespace firth::dsp::opencl {

/// `Tile` in tile.cl.
struct KernelTile {
  std::int64_t past_offset, past_stride;
  std::int64_t block_offset, block_stride;
  std::int64_t out_offset, out_stride;
  std::int32_t block_frame_stride, out_frame_stride;
  std::int32_t past_frames;
  std::int32_t frames;
  std::int32_t outputs;
  std::int32_t taps;
  std::int32_t decimate;
  std::int32_t channels;
  std::int32_t first_channel;
  std::int32_t unused = 0;
};

/// One batch of a tile: in rows, unless the filter has lanes.
struct RowTile {
  KernelTile shape;
  const RawBuffer& past;
  const RawBuffer& block;
  const RawBuffer& out;
  const Buffer<std::uint32_t>& filter_of_channel;
};

/// Some taps of every filter of a bank, on the device and in the form that one kernel takes them.
class RowFilter {
 public:
  RowFilter() = default;
  RowFilter(const RowFilter&) = delete;
  RowFilter& operator=(const RowFilter&) = delete;
  virtual ~RowFilter() = default;

  /// Enqueues the work.
  virtual void apply(const RowTile& tile) = 0;
};

}  // namespace firth::dsp::opencl
