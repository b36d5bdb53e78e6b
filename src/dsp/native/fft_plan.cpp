#include "dsp/native/fft_plan.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace firth::dsp::native {
namespace {

// A block's constant c is kept as the exact fraction f in c = exp(−2πi·f).
double angle(double fraction) {
  return -2 * std::numbers::pi * fraction;
}

// The constants of the blocks that one pass leaves, in the order in which it stores them.
std::vector<double> split(const std::vector<double>& blocks, std::size_t radix) {
  std::vector<double> parts;
  parts.reserve(blocks.size() * radix);
  for (const double fraction : blocks) {
    for (std::size_t part = 0; part < radix; ++part) {
      parts.push_back((fraction + static_cast<double>(part)) / static_cast<double>(radix));
    }
  }
  return parts;
}

}  // namespace

template <class Real>
FftPlan<Real>::FftPlan(std::size_t size, std::size_t lanes)
    : size_(size),
      first_radix_(std::countr_zero(size / lanes) % 2 == 0 ? 4 : 8),
      twists_(2 * size * sizeof(Real)) {
  std::vector<double> blocks = split({0}, first_radix_);
  for (; blocks.size() < size / lanes; blocks = split(blocks, 4)) {
    std::vector<Real>& pass = twiddles_.emplace_back();
    pass.reserve(6 * blocks.size());
    for (const double fraction : blocks) {
      for (const double power : {1, 2, 3}) {
        pass.push_back(static_cast<Real>(std::cos(angle(fraction * power / 4))));
        pass.push_back(static_cast<Real>(std::sin(angle(fraction * power / 4))));
      }
    }
  }

  Real* element = twists_.as<Real>();
  for (const double fraction : blocks) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double turn = angle(fraction * static_cast<double>(lane) / static_cast<double>(lanes));
      element[lane] = static_cast<Real>(std::cos(turn));
      element[lanes + lane] = static_cast<Real>(std::sin(turn));
    }
    element += 2 * lanes;
  }
}

template class FftPlan<float>;
template class FftPlan<double>;

}  // namespace firth::dsp::native
