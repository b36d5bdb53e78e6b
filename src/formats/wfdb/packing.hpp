// The storage formats of WFDB signal files. In memory every sample is an int16.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"

namespace firth::formats {

/// What the most negative value of any format, which means "missing", becomes in a block.
inline constexpr std::int16_t wfdb_missing = std::numeric_limits<std::int16_t>::min();

/// Samples are packed and unpacked from an even place in their file, since 212 stores pairs.
struct WfdbPacking {
  int format;
  std::size_t bits;
  void (*unpack)(std::string_view bytes, std::span<std::int16_t> samples);
  void (*pack)(std::span<const std::int16_t> samples, std::string& bytes);

  [[nodiscard]] std::uint64_t bytes(std::uint64_t samples) const noexcept {
    return divide_up(samples * bits, 8);
  }
  [[nodiscard]] std::int16_t highest() const noexcept {
    return static_cast<std::int16_t>((1 << (bits - 1)) - 1);
  }
  [[nodiscard]] std::int16_t missing() const noexcept {
    return static_cast<std::int16_t>(-highest() - 1);
  }
};

/// Null unless the format is 16, 212 or 80.
[[nodiscard]] const WfdbPacking* find_packing(std::int64_t format);

}  // namespace firth::formats
