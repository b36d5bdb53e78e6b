// Test signals, and blocks of them laid out in memory with poison all around.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "firth/device_view.hpp"
#include "firth/view.hpp"

namespace firth::test {

/// Values as signal[channel][frame]. A double holds a sample of any type exactly.
using Signal = std::vector<std::vector<double>>;

inline constexpr std::array sample_types = {SampleType::float32, SampleType::int16,
                                            SampleType::uint16, SampleType::float64,
                                            SampleType::int32};

/// White noise, uniform within `centre` ± `amplitude`, and the same on every machine.
[[nodiscard]] Signal noise(std::size_t channels, std::size_t frames, double amplitude = 1,
                           double centre = 0, std::uint64_t seed = 1);

/// The lowest and highest value of a type.
struct Limits {
  double lowest;
  double highest;
};
[[nodiscard]] Limits limits_of(SampleType type);

/// Whether a type holds more digits than float32.
[[nodiscard]] constexpr bool is_wide(SampleType type) {
  return type == SampleType::float64 || type == SampleType::int32;
}

/// The value of `type` that is nearest to `value`.
[[nodiscard]] double stored_as(SampleType type, double value);

/// Unlike ==, this finds a NaN equal to itself and tells 0 from −0.
[[nodiscard]] bool same_bits(const Signal& left, const Signal& right);

enum class Arrangement : std::uint8_t {
  planar,
  interleaved,
  planar_with_gaps,
  interleaved_with_gaps,
  planar_backwards,       ///< Time runs towards lower addresses.
  interleaved_backwards,  ///< Both strides are negative.
  scattered,              ///< Neither stride is ±1, and channels run towards lower addresses.
};

inline constexpr std::array arrangements = {
    Arrangement::planar,           Arrangement::interleaved,
    Arrangement::planar_with_gaps, Arrangement::interleaved_with_gaps,
    Arrangement::planar_backwards, Arrangement::interleaved_backwards,
    Arrangement::scattered};

[[nodiscard]] std::string_view name_of(Arrangement arrangement);

/// Samples at an address that suits no vector, with poison before, between and after them.
///
/// The poison is NaN or a large integer, so a read that strays spoils the result.
class Block {
 public:
  /// All poison.
  Block(SampleType type, Arrangement arrangement, std::size_t channels, std::size_t frames);

  /// Frames [first, first + frames) of `signal`.
  Block(SampleType type, Arrangement arrangement, const Signal& signal, std::size_t first,
        std::size_t frames);

  [[nodiscard]] View view();

  /// The same samples in `copy`, which holds a copy of bytes().
  [[nodiscard]] DeviceView view_in(const RawBuffer& copy) const;

  /// Everything that the block owns, poison included.
  [[nodiscard]] std::vector<std::byte>& bytes() { return bytes_; }

  /// Appends the first `frames` frames to `signal`. Throws if anything else has been written.
  void drain_into(Signal& signal, std::size_t frames);

 private:
  View shape_;
  std::size_t origin_ = 0;  // Of channel 0 in frame 0, in bytes.
  std::vector<std::byte> bytes_;
};

/// Appends the frames of `view` to `signal`.
void append(Signal& signal, ConstView view);

}  // namespace firth::test
