// The shape and constants of the native FFT.
//
// A block of n real samples is a polynomial, and overlap-save may multiply those modulo zⁿ + 1 as
// well as modulo zⁿ − 1, since it drops whatever wraps around. Modulo the factor z^(n/2) − i, the
// block's second half becomes the imaginary part of its first. So n samples of one channel take a
// complex transform of n/2 points, with nothing to untangle after it.
//
// A radix-4 pass reduces each *part*, a polynomial modulo z^m − c, modulo the four factors
// z^(m/4) − r, where r⁴ = c. So all the butterflies of a part share three twiddles, and nothing
// moves between lanes. The last steps are the *leaves*. The spectrum comes out in an order of its
// own, which a product never notices.
//
// Complex points are stored as *elements*: a vector of real parts, then one of imaginary parts.
#pragma once

#include <cstddef>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "dsp/rows/form.hpp"

namespace firth::dsp::cpu {

/// The elements in a leaf of a row: few enough to stay in 16 registers, or in the 32 that come with
/// 16 lanes. With more lanes than this, each element is first folded in half.
[[nodiscard]] constexpr std::size_t row_leaf_elements(std::size_t lanes) noexcept {
  return lanes > 4 ? lanes / 2 : lanes;
}

/// The fewest samples that make a first pass and whole leaves.
[[nodiscard]] constexpr std::size_t smallest_fft(Lanes lanes) noexcept {
  return 32 * lanes.frames();
}

/// The outputs that each block of overlap-save keeps: a whole number of vectors, and perhaps none.
[[nodiscard]] constexpr std::size_t fft_step(std::size_t size, std::size_t taps,
                                             Lanes lanes) noexcept {
  return size < taps ? 0 : round_down(size - taps + 1, lanes.frames());
}

template <class Real>
class FftPlan {
 public:
  /// `size` is a power of two, and at least smallest_fft().
  FftPlan(std::size_t size, Lanes lanes);

  /// The frames in a block.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] Lanes lanes() const noexcept { return lanes_; }

  /// The samples in a block, which is also the reals in its spectrum.
  [[nodiscard]] std::size_t reals() const noexcept { return size_ * lanes_.channels(); }

  /// 2 or 4, whichever leaves a whole number of radix-4 passes.
  [[nodiscard]] std::size_t first_radix() const noexcept { return first_radix_; }

  /// For each part that a pass starts from, r, r² and r³ as six numbers.
  [[nodiscard]] const Real* twiddles(std::size_t pass) const noexcept {
    return twiddles_[pass].data();
  }

  /// For a row whose elements are folded: an element of twiddles for each pair of them.
  [[nodiscard]] const Real* fold_twiddles() const noexcept { return fold_twiddles_.as<Real>(); }

  /// For each leaf of a row: an element of twiddles for each of its points but the first.
  [[nodiscard]] const Real* leaf_twiddles() const noexcept { return leaf_twiddles_.as<Real>(); }

 private:
  std::vector<double> plan_folds(const std::vector<double>& parts);
  void plan_leaves(const std::vector<double>& parts);

  std::size_t size_;
  Lanes lanes_;
  std::size_t first_radix_;
  std::vector<std::vector<Real>> twiddles_;
  AlignedBuffer fold_twiddles_;
  AlignedBuffer leaf_twiddles_;
};

}  // namespace firth::dsp::cpu
