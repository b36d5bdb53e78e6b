#include "dsp/design/roots.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <cmath>
#include <numbers>

#include "firth/error.hpp"

namespace firth::dsp {
namespace {

// The poles of a narrow filter are clustered, and take every digit that can be had.
using WideMatrix = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;

// Scales rows and columns by powers of two until their norms are alike (Parlett and Reinsch). That
// keeps the eigenvalues, and makes their errors relative to each coefficient.
void balance(WideMatrix& matrix) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      const long double column = matrix.col(i).lpNorm<1>() - std::abs(matrix(i, i));
      const long double row = matrix.row(i).lpNorm<1>() - std::abs(matrix(i, i));
      if (!(column > 0 && row > 0)) continue;
      const long double factor = std::ldexp(1.0L, (std::ilogb(row) - std::ilogb(column)) / 2);
      if (!((column * factor) + (row / factor) < 0.95L * (column + row))) continue;
      matrix.col(i) *= factor;
      matrix.row(i) /= factor;
      has_changed = true;
    }
  }
}

}  // namespace

// They are the eigenvalues of the companion matrix.
Roots polynomial_roots(std::span<const double> coefficients) {
  const auto degree = static_cast<Eigen::Index>(coefficients.size() - 1);
  if (degree == 0) return {};
  WideMatrix companion = WideMatrix::Zero(degree, degree);
  for (Eigen::Index i = 0; i < degree; ++i) {
    companion(0, i) = -static_cast<long double>(coefficients[i + 1]) / coefficients[0];
    if (i > 0) companion(i, i - 1) = 1;
  }
  balance(companion);
  const Eigen::EigenSolver<WideMatrix> solver(companion, /*computeEigenvectors=*/false);
  if (solver.info() != Eigen::Success) {
    throw InvalidArgument("the roots of b and a cannot be found; give second-order sections");
  }
  Roots roots;
  for (const std::complex<long double>& root : solver.eigenvalues()) roots.emplace_back(root);
  return roots;
}

// The coefficients lose these roots from about degree 20. But by the polynomial's differential
// equation, each root x has Σ 1 / (x − other root) = 1 + degree / x, which is well conditioned
// (Pasquini, 2000). From an arc, Newton's method solves that in seven steps at every degree.
Roots bessel_roots(std::size_t degree) {
  constexpr int newton_steps = 10;
  const auto count = static_cast<Eigen::Index>(degree);
  const auto n = static_cast<double>(degree);
  Eigen::VectorXcd x(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    const double angle = std::numbers::pi * (static_cast<double>((2 * i) + 1) + n) / (2 * n);
    x[i] = std::polar(0.8 * (n + 0.5), angle) - (0.2 * std::sqrt(n));
  }
  for (int step = 0; step < newton_steps; ++step) {
    Eigen::VectorXcd residuals(count);
    Eigen::MatrixXcd slopes(count, count);
    for (Eigen::Index i = 0; i < count; ++i) {
      residuals[i] = -1.0 - (n / x[i]);
      slopes(i, i) = n / (x[i] * x[i]);
      for (Eigen::Index j = 0; j < count; ++j) {
        if (j == i) continue;
        const std::complex<double> inverse = 1.0 / (x[i] - x[j]);
        residuals[i] += inverse;
        slopes(i, j) = inverse * inverse;
        slopes(i, i) -= inverse * inverse;
      }
    }
    x -= slopes.partialPivLu().solve(residuals);
  }
  Roots roots;
  for (Eigen::Index i = 0; i < count / 2; ++i) roots.insert(roots.end(), {x[i], std::conj(x[i])});
  if (count % 2 == 1) roots.emplace_back(x[count / 2].real());
  return roots;
}

}  // namespace firth::dsp
