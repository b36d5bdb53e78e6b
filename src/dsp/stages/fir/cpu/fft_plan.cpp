#include "dsp/stages/fir/cpu/fft_plan.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace firth::dsp::cpu {
namespace {

// A part's constant c is kept as the exact fraction f in c = exp(−2πi·f).
constexpr double fraction_of_i = -0.25;

// Stores the real and the imaginary part of exp(−2πi·fraction), `apart` from each other.
template <class Real>
void store_root(double fraction, Real* to, std::size_t apart) {
  const double angle = -2 * std::numbers::pi * fraction;
  to[0] = static_cast<Real>(std::cos(angle));
  to[apart] = static_cast<Real>(std::sin(angle));
}

// The constants of the parts that one pass leaves, in the order in which it stores them.
std::vector<double> split(const std::vector<double>& parts, std::size_t radix) {
  std::vector<double> smaller;
  smaller.reserve(parts.size() * radix);
  for (const double fraction : parts) {
    for (std::size_t k = 0; k < radix; ++k) {
      smaller.push_back((fraction + static_cast<double>(k)) / static_cast<double>(radix));
    }
  }
  return smaller;
}

template <class Real>
std::vector<Real> twiddles_of(const std::vector<double>& parts, std::size_t radix) {
  std::vector<Real> twiddles(6 * parts.size());
  Real* next = twiddles.data();
  for (const double fraction : parts) {
    for (const double power : {1, 2, 3}) {
      store_root(fraction * power / static_cast<double>(radix), next, 1);
      next += 2;
    }
  }
  return twiddles;
}

}  // namespace

template <class Real>
FftPlan<Real>::FftPlan(std::size_t size, Lanes lanes)
    : size_(size),
      lanes_(lanes),
      first_radix_(std::countr_zero(size / 2 / lanes.frames()) % 2 == 0 ? 4 : 2) {
  std::vector<double> parts{fraction_of_i};
  for (std::size_t radix = first_radix_; 2 * parts.size() * lanes.frames() < size; radix = 4) {
    twiddles_.push_back(twiddles_of<Real>(parts, radix));
    parts = split(parts, radix);
  }
  if (lanes.form == Form::panel) return;
  plan_leaves(row_leaf_elements(lanes.count) < lanes.count ? plan_folds(parts) : parts);
}

// Each element is one of `parts`. Returns the halves that they fold into, in the order of the lanes
// that those are then transposed to.
template <class Real>
std::vector<double> FftPlan<Real>::plan_folds(const std::vector<double>& parts) {
  const std::size_t lanes = lanes_.count;
  const std::size_t half = lanes / 2;
  fold_twiddles_.reserve(parts.size() * lanes * sizeof(Real));
  std::vector<double> folded(2 * parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::size_t pair = round_down(index, 2);
    const std::size_t first_lane = index % 2 * half;
    for (std::size_t lane = first_lane; lane < first_lane + half; ++lane) {
      store_root(parts[index] / 2, fold_twiddles_.as<Real>() + (pair * lanes) + lane, lanes);
    }
    const std::size_t place = (pair / half * lanes) + first_lane + (pair % half);
    folded[place] = parts[index] / 2;
    folded[place + 1] = (parts[index] + 1) / 2;
  }
  return folded;
}

// Each lane of each leaf is one of `parts`.
template <class Real>
void FftPlan<Real>::plan_leaves(const std::vector<double>& parts) {
  const std::size_t lanes = lanes_.count;
  const std::size_t points = row_leaf_elements(lanes);
  leaf_twiddles_.reserve(parts.size() * (points - 1) * 2 * sizeof(Real));
  Real* next = leaf_twiddles_.as<Real>();
  for (std::size_t first = 0; first < parts.size(); first += lanes) {
    for (std::size_t point = 1; point < points; ++point, next += 2 * lanes) {
      const double power = static_cast<double>(point) / static_cast<double>(points);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        store_root(parts[first + lane] * power, next + lane, lanes);
      }
    }
  }
}

template class FftPlan<float>;
template class FftPlan<double>;

}  // namespace firth::dsp::cpu
