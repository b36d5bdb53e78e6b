#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "firth/taps.hpp"

namespace firth::dsp {

/// Taps [first, first + count) of every filter.
struct TapRange {
  std::size_t first = 0;
  std::size_t count = 0;

  friend auto operator<=>(const TapRange&, const TapRange&) = default;
};

/// How taps split up under decimation. Counting from the tap that meets the oldest frame, phase p
/// has taps p, p + M, p + 2M, …, which meet only frames p, p + M, p + 2M, …
struct Phases {
  std::size_t taps = 0;
  std::size_t decimate = 1;

  [[nodiscard]] std::size_t count() const noexcept { return std::min(taps, decimate); }
  [[nodiscard]] std::size_t length(std::size_t phase = 0) const noexcept {
    return divide_up(taps - phase, decimate);
  }

  friend bool operator==(const Phases&, const Phases&) = default;
};

/// A stream's filters, each distinct one kept once, and which channel uses which.
class FilterBank {
 public:
  /// Throws InvalidArgument unless there is one filter, or one for each channel.
  FilterBank(const Taps& taps, std::size_t channels, std::size_t decimate);

  [[nodiscard]] std::size_t length() const noexcept { return length_; }
  [[nodiscard]] std::size_t decimate() const noexcept { return decimate_; }
  [[nodiscard]] std::size_t filters() const noexcept { return coefficients_.size() / length_; }
  [[nodiscard]] std::span<const std::uint32_t> filter_of_channel() const noexcept {
    return filter_of_channel_;
  }

  /// A tap of one filter, counting from the one in `range` that meets the oldest frame.
  [[nodiscard]] double oldest_first(std::size_t filter, TapRange range,
                                    std::size_t index) const noexcept {
    return coefficients_[(filter * length_) + range.first + range.count - 1 - index];
  }

  /// The largest sum of magnitudes of any filter.
  [[nodiscard]] double gain() const noexcept;

  /// The mean over the filters of their group delay, in frames.
  [[nodiscard]] double delay() const noexcept;

  /// Whether every filter is symmetric or antisymmetric about its middle.
  [[nodiscard]] bool linear_phase() const noexcept;

  /// Identifies every channel's taps. Saved states hold it, so it never changes.
  [[nodiscard]] std::uint64_t fingerprint() const;

  /// The same, but as hash_rounded() does it.
  [[nodiscard]] std::uint64_t rounded_fingerprint() const;

 private:
  [[nodiscard]] std::span<const double> filter(std::size_t index) const noexcept {
    return std::span(coefficients_).subspan(index * length_, length_);
  }

  std::size_t length_;
  std::size_t decimate_;
  std::vector<double> coefficients_;
  std::vector<std::uint32_t> filter_of_channel_;
};

}  // namespace firth::dsp
