#include "dsp/design/poles_and_zeros.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"

namespace firth::dsp {
namespace {

// Roots that wait to be put in a section. One of each conjugate pair stands for both. There are as
// many as the sections have room for, so the real ones come in pairs too.
class WaitingRoots {
 public:
  WaitingRoots(Roots roots, std::size_t count) : roots_(std::move(roots)) {
    roots_.resize(count);
    std::erase_if(roots_, [](std::complex<double> root) { return root.imag() < 0; });
    // This order settles ties.
    std::ranges::sort(roots_, {}, [](std::complex<double> root) {
      return std::pair(root.imag() == 0, root.real());
    });
  }

  // Removes the root of the least `distance`, and then its conjugate or the next real one.
  template <class Distance>
  std::array<std::complex<double>, 2> take_pair(const Distance& distance) {
    const std::complex<double> first = take(distance);
    if (first.imag() != 0) return {first, std::conj(first)};
    return {first, take([&](std::complex<double> root) {
              return root.imag() == 0 ? distance(root) : std::numeric_limits<double>::infinity();
            })};
  }

 private:
  template <class Distance>
  std::complex<double> take(const Distance& distance) {
    const auto nearest = std::ranges::min_element(roots_, {}, distance);
    const std::complex<double> root = *nearest;
    roots_.erase(nearest);
    return root;
  }

  Roots roots_;
};

// Adding 0 turns −0 into 0.
std::array<double, 3> quadratic_with(const std::array<std::complex<double>, 2>& roots) {
  return {1, -(roots[0] + roots[1]).real() + 0.0, (roots[0] * roots[1]).real() + 0.0};
}

}  // namespace

std::vector<Section> paired_into_sections(const PolesAndZeros& filter) {
  const std::size_t order = std::max({filter.zeros.size(), filter.poles.size(), std::size_t{1}});
  std::vector<Section> sections(divide_up(order, 2));
  WaitingRoots zeros(filter.zeros, 2 * sections.size());
  WaitingRoots poles(filter.poles, 2 * sections.size());
  for (auto section = sections.rbegin(); section != sections.rend(); ++section) {
    const auto own =
        poles.take_pair([](std::complex<double> pole) { return std::abs(1 - std::abs(pole)); });
    section->a = quadratic_with(own);
    section->b = quadratic_with(
        zeros.take_pair([&](std::complex<double> zero) { return std::abs(zero - own[0]); }));
  }
  for (double& value : sections.front().b) value *= filter.gain;
  return sections;
}

// Unlike the poles' radii, this test is exact for a pole on the unit circle.
bool is_stable(const Section& section) noexcept {
  return section.a[2] < 1 && (1 - std::abs(section.a[1])) + section.a[2] > 0;
}

// As offsets from 1, since slow poles lie too near it for the usual formula.
std::array<std::complex<double>, 2> poles_of(const Section& section) noexcept {
  const double half_sum = -(2 + section.a[1]) / 2;
  const double product = (1 + section.a[1]) + section.a[2];
  const std::complex<double> spread = std::sqrt(std::complex((half_sum * half_sum) - product));
  return {1 + half_sum + spread, 1 + half_sum - spread};
}

}  // namespace firth::dsp
