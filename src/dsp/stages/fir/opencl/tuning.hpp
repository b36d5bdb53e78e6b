// Which kernel filters a tile, and at what size. None of this changes a result beyond rounding.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <vector>

#include "dsp/chain/overrides.hpp"
#include "dsp/stages/fir/filter_bank.hpp"
#include "firth/opencl/device.hpp"

namespace firth::dsp::opencl {

/// Up to this, one transform takes less time than the launches that partitions would add.
inline constexpr std::size_t shortest_partition = 1024;

inline constexpr std::size_t direct_group = 128;

/// How far ahead of the work-groups their samples are fetched into the cache.
[[nodiscard]] std::size_t prefetch_bytes(const DeviceInfo& device) noexcept;

/// The sums that each block of overlap-save keeps. A transform of `size` points takes twice as many
/// frames, which are at least `taps`.
[[nodiscard]] std::size_t fft_step(std::size_t size, std::size_t taps) noexcept;

/// The most points that group_fft.cl can have.
inline constexpr std::size_t most_group_points = 4096;

/// What sets one program of overlap-save apart from another.
struct FftForm {
  std::size_t points = 0;     ///< Of a work-group's transform. 0 stands for direct sums.
  std::size_t lanes = 1;      ///< Interleaved channels that a work-group takes at once.
  std::size_t parts = 1;      ///< For transforms of 2 or 4 times the points, all in registers.
  bool in_passes = false;     ///< For transforms of 16, 256, … times the points.
  bool in_ring = false;       ///< Those are three, and in one launch.
  bool in_halves = false;     ///< Real and imaginary parts go through local memory in turn.
  bool may_decimate = true;   ///< Without the code for that, a kernel is a few percent quicker.
  std::size_t registers = 0;  ///< As for KernelContext::build().

  [[nodiscard]] std::size_t group() const noexcept { return points / 16 * lanes; }

  friend auto operator<=>(const FftForm&, const FftForm&) = default;
};

struct Method {
  FftForm form;
  std::size_t fft_size = 0;

  friend auto operator<=>(const Method&, const Method&) = default;
};

/// The methods that are open to one stream on one device. Each form is a program to build, so
/// there are few.
class Methods {
 public:
  /// `filters` is the number of different sets of taps.
  Methods(const DeviceInfo& device, SampleType real, Algorithm algorithm, std::size_t filters);

  /// For `outputs` outputs of each channel, from rows to rows.
  [[nodiscard]] Method for_rows(Phases phases, std::size_t channels,
                                std::size_t outputs) const noexcept;

  /// For interleaved samples on the device, if filtering them where they lie is quickest.
  /// `frame_stride` is the output's, without its sign.
  [[nodiscard]] std::optional<Method> for_interleaved(Phases phases, std::size_t channels,
                                                      std::size_t outputs,
                                                      std::size_t frame_stride) const noexcept;

  /// Leaves only forms whose work-groups are smaller. False if there are none.
  bool rule_out(const FftForm& too_large) noexcept;

  /// Leaves only the forms that it returns. They suit tiles of `outputs` outputs best, and can do
  /// any with no more taps.
  std::vector<FftForm> settle_on(Phases phases, std::size_t outputs);

 private:
  [[nodiscard]] Method usual_for_rows(Phases phases, std::size_t outputs) const noexcept;
  [[nodiscard]] bool takes_large_forms(std::size_t channels, std::size_t sums) const noexcept;
  [[nodiscard]] std::optional<Method> in_parts(Layout layout, Phases phases, std::size_t channels,
                                               std::size_t outputs,
                                               bool splits_sectors = false) const noexcept;
  [[nodiscard]] FftForm form_of(std::size_t points, std::size_t lanes = 1) const noexcept;
  [[nodiscard]] std::optional<FftForm> fitting(std::size_t points,
                                               std::size_t lanes) const noexcept;
  [[nodiscard]] std::size_t largest_points() const noexcept;
  [[nodiscard]] bool allows(const FftForm& form) const noexcept;

  Algorithm algorithm_;
  std::size_t real_bytes_;
  std::size_t local_bytes_;
  std::size_t largest_group_;
  std::size_t least_large_tile_;  // In samples.
  std::size_t largest_held_fft_;  // With more points, the spectra would not fit one buffer.
  std::optional<std::vector<FftForm>> settled_;
};

}  // namespace firth::dsp::opencl
