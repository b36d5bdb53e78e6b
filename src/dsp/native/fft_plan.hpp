// The shape and constants of the native FFT.
//
// The transform treats a block of n points as a polynomial modulo z^n − c, and a radix-4 pass
// reduces it modulo the four factors z^(n/4) − r, where r⁴ = c. So all the butterflies of a block
// share three twiddles, and a vector holds neighbouring points with no shuffling. When blocks have
// shrunk to one vector, a *leaf* twists `lanes` of them, transposes them, and ends with a plain DFT
// between registers. The spectrum comes out in an order of its own, which a product never notices.
//
// Complex points are stored as *elements*: a vector of real parts, then one of imaginary parts.
#pragma once

#include <cstddef>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"

namespace firth::dsp::native {

/// Enough points for one leaf of the widest vectors.
inline constexpr std::size_t smallest_fft = 256;

/// The outputs that each block of overlap-save keeps: a whole number of vectors, and perhaps none.
[[nodiscard]] constexpr std::size_t fft_step(std::size_t size, std::size_t taps,
                                             std::size_t lanes) noexcept {
  return size < taps ? 0 : round_down(size - taps + 1, lanes);
}

template <class Real>
class FftPlan {
 public:
  /// `size` is a power of two, and at least `smallest_fft`.
  FftPlan(std::size_t size, std::size_t lanes);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// 4 or 8, whichever leaves a whole number of radix-4 passes. This pass has no twiddles.
  [[nodiscard]] std::size_t first_radix() const noexcept { return first_radix_; }

  /// For each block of one radix-4 pass, r, r² and r³ as six numbers.
  [[nodiscard]] const Real* twiddles(std::size_t pass) const noexcept {
    return twiddles_[pass].data();
  }

  /// One element for each element of the transform: the factors by which a leaf twists it.
  [[nodiscard]] const Real* twists() const noexcept { return twists_.as<Real>(); }

  /// Room for the transform, for a padded copy of its input, and for the sum over phases.
  [[nodiscard]] std::size_t work_size(std::size_t phases) const noexcept {
    return (phases > 1 ? 6 : 4) * size_;
  }

 private:
  std::size_t size_;
  std::size_t first_radix_;
  std::vector<std::vector<Real>> twiddles_;
  AlignedBuffer twists_;
};

}  // namespace firth::dsp::native
