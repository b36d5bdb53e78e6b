// The storage formats of WFDB signal files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace firth::formats {

/// What the most negative value of any format, which means "missing", becomes in an int16 block.
inline constexpr std::int16_t wfdb_missing = std::numeric_limits<std::int16_t>::min();

enum class WfdbCoding : std::uint8_t {
  plain,
  differences,  ///< Each sample is stored as its change from the one before.
  flac,
  none,  ///< There is no file, and every sample is missing.
};

/// Samples are packed and unpacked in whole units, such as the pairs of format 212.
struct WfdbPacking {
  int format;
  std::size_t bits;
  std::size_t unit_samples;
  std::size_t unit_bytes;
  void (*unpack)(std::string_view bytes, std::span<std::int32_t> samples) = nullptr;

  /// Null for a format that is not written. Up to 16 bits, format 16 then takes its place.
  void (*pack)(std::span<const std::int16_t> samples, std::string& bytes) = nullptr;
  WfdbCoding coding = WfdbCoding::plain;

  /// A last unit may be short.
  [[nodiscard]] std::uint64_t bytes(std::uint64_t samples) const noexcept;
  [[nodiscard]] std::uint64_t samples_in(std::uint64_t byte_count) const noexcept;

  [[nodiscard]] std::int32_t missing() const noexcept { return INT32_MIN >> (32 - bits); }
  [[nodiscard]] std::int32_t highest() const noexcept { return ~missing(); }
};

/// Null if WFDB has no such format.
[[nodiscard]] const WfdbPacking* find_packing(std::int64_t format);

}  // namespace firth::formats
