// The two ways in which the CPU's kernels lay samples across the lanes of a vector.
#pragma once

#include <cstddef>
#include <cstdint>

namespace firth::dsp::cpu {

enum class Form : std::uint8_t {
  row,    ///< One channel, with consecutive frames in the lanes. Planar samples lie like this.
  panel,  ///< A channel in each lane, and a vector for each frame. Interleaved ones do.
};

/// What one vector holds.
struct Lanes {
  Form form;
  std::size_t count;

  [[nodiscard]] constexpr std::size_t channels() const noexcept {
    return form == Form::panel ? count : 1;
  }
  [[nodiscard]] constexpr std::size_t frames() const noexcept {
    return form == Form::panel ? 1 : count;
  }
};

}  // namespace firth::dsp::cpu
