#include "dsp/design/prototypes.hpp"

#include <cmath>
#include <numbers>

#include "dsp/design/roots.hpp"

namespace firth::dsp {
namespace {

using namespace std::complex_literals;

constexpr double quarter_turn = std::numbers::pi / 2;

// The ε at which a gain of 1 / √(1 + ε²) is this far down.
double epsilon_of(double level_db) {
  return std::sqrt(std::expm1(level_db * std::numbers::ln10 / 10));
}

// A filter of even order starts from the bottom of its ripple.
double rippled_dc_gain(std::size_t order, double ripple_db) {
  return order % 2 == 0 ? std::pow(10, -ripple_db / 20) : 1;
}

// The place of each pair of roots, from near 0 for the first to near 1 for the last.
std::vector<double> places_of_pairs(std::size_t order) {
  std::vector<double> places;
  for (std::size_t odd = 1; odd < order; odd += 2) {
    places.push_back(static_cast<double>(odd) / static_cast<double>(order));
  }
  return places;
}

void add_with_conjugate(Roots& roots, std::complex<double> root) {
  roots.insert(roots.end(), {root, std::conj(root)});
}

// On the left half of an ellipse with these half-axes.
Roots poles_on_ellipse(std::size_t order, double real, double imaginary) {
  Roots poles;
  for (const double place : places_of_pairs(order)) {
    const double angle = quarter_turn * place;
    add_with_conjugate(poles, {-real * std::sin(angle), imaginary * std::cos(angle)});
  }
  if (order % 2 == 1) poles.emplace_back(-real);
  return poles;
}

Roots chebyshev_poles(std::size_t order, double epsilon) {
  const double spread = std::asinh(1 / epsilon) / static_cast<double>(order);
  return poles_on_ellipse(order, std::sinh(spread), std::cosh(spread));
}

// Jacobi's elliptic functions of one modulus k, by Landen's transformation, which takes k down to 0
// where they are sines (Orfanidis, "Lecture notes on elliptic filter design", 2006). Arguments are
// in quarter periods.
class JacobiFunctions {
 public:
  // The complement is √(1 − k²). Either may be too near 1 to give the other.
  JacobiFunctions(double modulus, double complement) : moduli_{modulus} {
    constexpr std::size_t most_steps = 20;  // Enough for the least complement that a double holds.
    while (moduli_.back() > 1e-17 && moduli_.size() < most_steps) {
      moduli_.push_back(std::pow(moduli_.back() / (1 + complement), 2));
      complement = 2 * std::sqrt(complement) / (1 + complement);
    }
  }

  [[nodiscard]] std::complex<double> sn(std::complex<double> u) const {
    std::complex<double> value = std::sin(u * quarter_turn);
    for (std::size_t i = moduli_.size() - 1; i > 0; --i) {
      value = (1 + moduli_[i]) * value / (1.0 + (moduli_[i] * value * value));
    }
    return value;
  }

  [[nodiscard]] std::complex<double> cd(std::complex<double> u) const { return sn(1.0 - u); }

  // The v at which sn(iv) is iy.
  [[nodiscard]] double inverse_of_imaginary_sn(double y) const {
    for (std::size_t i = 1; i < moduli_.size(); ++i) {
      y *= 2 / ((1 + moduli_[i]) * (1 + std::hypot(1.0, moduli_[i - 1] * y)));
    }
    return std::asinh(y) / quarter_turn;
  }

 private:
  std::vector<double> moduli_;
};

double complement_of(double modulus) {
  return std::sqrt((1 - modulus) * (1 + modulus));
}

}  // namespace

AnalogueLowpass butterworth_lowpass(std::size_t order) {
  return {.poles = poles_on_ellipse(order, 1, 1)};
}

AnalogueLowpass bessel_lowpass(std::size_t order) {
  Roots poles = bessel_roots(order);
  double product = 1;
  for (const std::complex<double> pole : poles) product *= std::abs(pole);
  for (std::complex<double>& pole : poles)
    pole /= std::pow(product, 1 / static_cast<double>(order));
  return {.poles = poles};
}

AnalogueLowpass chebyshev1_lowpass(std::size_t order, double ripple_db) {
  return {.poles = chebyshev_poles(order, epsilon_of(ripple_db)),
          .dc_gain = rippled_dc_gain(order, ripple_db)};
}

AnalogueLowpass chebyshev2_lowpass(std::size_t order, double attenuation_db) {
  AnalogueLowpass filter{.poles = chebyshev_poles(order, 1 / epsilon_of(attenuation_db))};
  for (std::complex<double>& pole : filter.poles) pole /= std::norm(pole);
  for (const double place : places_of_pairs(order)) {
    add_with_conjugate(filter.zeros, 1i / std::cos(quarter_turn * place));
  }
  return filter;
}

AnalogueLowpass elliptic_lowpass(std::size_t order, double ripple_db, double attenuation_db) {
  const double discrimination = epsilon_of(ripple_db) / epsilon_of(attenuation_db);
  const JacobiFunctions of_levels(discrimination, complement_of(discrimination));
  const JacobiFunctions of_its_complement(complement_of(discrimination), discrimination);

  // The degree equation gives the selectivity: the cut-off, over the start of the stop band.
  double complement = std::pow(complement_of(discrimination), static_cast<double>(order));
  for (const double place : places_of_pairs(order)) {
    complement *= std::pow(of_its_complement.sn(place).real(), 4);
  }
  const double selectivity = complement_of(complement);
  const JacobiFunctions of_edges(selectivity, complement);

  const std::complex<double> shift = 1i *
                                     of_levels.inverse_of_imaginary_sn(1 / epsilon_of(ripple_db)) /
                                     static_cast<double>(order);
  AnalogueLowpass filter{.dc_gain = rippled_dc_gain(order, ripple_db)};
  for (const double place : places_of_pairs(order)) {
    add_with_conjugate(filter.zeros, 1i / (selectivity * of_edges.cd(place).real()));
    add_with_conjugate(filter.poles, 1i * of_edges.cd(place - shift));
  }
  if (order % 2 == 1) filter.poles.emplace_back(-of_edges.sn(shift).imag());
  return filter;
}

}  // namespace firth::dsp
