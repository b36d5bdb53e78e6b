#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

namespace firth {

inline constexpr std::size_t max_taps = 4'194'304;
inline constexpr std::size_t max_channels = 65'536;

/// The coefficients of one FIR filter that all channels share, or of one filter per channel.
///
/// Taps are never empty, at most `max_taps` long, and finite: anything else is an InvalidArgument.
class Taps {
 public:
  /// One filter for all channels.
  Taps(std::vector<double> coefficients);        // NOLINT(google-explicit-constructor)
  Taps(const std::vector<float>& coefficients);  // NOLINT(google-explicit-constructor)
  Taps(std::initializer_list<double> coefficients);

  /// `filters` filters of equal length, one after another.
  [[nodiscard]] static Taps per_channel(std::vector<double> coefficients, std::size_t filters);

  /// The number of taps in each filter.
  [[nodiscard]] std::size_t length() const noexcept { return coefficients_.size() / filters_; }

  /// 1 for shared taps, else the number of channels.
  [[nodiscard]] std::size_t filters() const noexcept { return filters_; }

  /// One filter's taps, h[0] first. `index` is less than filters().
  [[nodiscard]] std::span<const double> filter(std::size_t index = 0) const noexcept {
    return std::span(coefficients_).subspan(index * length(), length());
  }

  friend bool operator==(const Taps&, const Taps&) = default;

 private:
  Taps(std::size_t filters, std::vector<double> coefficients);

  std::vector<double> coefficients_;
  std::size_t filters_;
};

}  // namespace firth
