// Which kernel filters a tile, and at what size. None of this changes a result beyond rounding.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "dsp/fir/filter_bank.hpp"
#include "dsp/fir/overrides.hpp"
#include "firth/opencl/device.hpp"

namespace firth::dsp::opencl {

/// Up to this, one transform takes less time than the launches that partitions would add.
inline constexpr std::size_t shortest_partition = 1024;

inline constexpr std::size_t direct_group = 128;

/// The sizes that group_fft.cl can have.
inline constexpr std::size_t fewest_group_points = 256;
inline constexpr std::size_t most_group_points = 4096;

/// The largest transform that the device has the work-items and the local memory for.
[[nodiscard]] std::size_t largest_group_points(const DeviceInfo& device, SampleType real) noexcept;

/// The most that one buffer may take for samples on their way from one kernel to the next.
[[nodiscard]] std::size_t scratch_bytes(const DeviceInfo& device) noexcept;

/// The sums that each block of overlap-save keeps. `size` is at least `taps`.
[[nodiscard]] std::size_t fft_step(std::size_t size, std::size_t taps) noexcept;

struct Method {
  std::size_t fft_size = 0;  ///< 0 for direct sums.
  std::size_t group_points = 0;
};

/// The two sizes of work-group transform to choose from: each is a program to build.
using GroupPoints = std::array<std::size_t, 2>;

[[nodiscard]] constexpr GroupPoints up_to(std::size_t points) noexcept {
  return {points, std::max(points / 2, fewest_group_points)};
}

/// For `outputs` outputs of each channel.
[[nodiscard]] Method choose_method(Phases phases, std::size_t outputs, GroupPoints group_points,
                                   Algorithm algorithm) noexcept;

}  // namespace firth::dsp::opencl
