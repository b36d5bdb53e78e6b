#include "dsp/estimate/symmetric.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace firth::dsp {

SymmetricMatrix::SymmetricMatrix(std::size_t size,
                                 const std::function<double(std::size_t, std::size_t)>& element) {
  const auto count = static_cast<Eigen::Index>(size);
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(count, count);
  for (Eigen::Index row = 0; row < count; ++row) {
    for (Eigen::Index column = 0; column <= row; ++column)
      lower(row, column) = element(row, column);
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower);
  values_.assign(solver.eigenvalues().data(), solver.eigenvalues().data() + size);
  vectors_.assign(solver.eigenvectors().data(), solver.eigenvectors().data() + (size * size));
}

std::vector<double> SymmetricMatrix::apply(const std::function<double(double)>& f,
                                           std::span<const double> x) const {
  std::vector<double> result(x.size());
  for (std::size_t k = 0; k < values_.size(); ++k) {
    const double* const vector = &vectors_[k * x.size()];
    const double share = f(values_[k]) * std::transform_reduce(x.begin(), x.end(), vector, 0.0);
    for (std::size_t i = 0; i < x.size(); ++i) result[i] += share * vector[i];
  }
  return result;
}

std::vector<double> SymmetricMatrix::solve(std::span<const double> x, double tolerance) const {
  const double least = tolerance * greatest_magnitude();
  return apply([&](double value) { return std::abs(value) > least ? 1 / value : 0; }, x);
}

double SymmetricMatrix::inverse_condition() const {
  const double least = std::ranges::min(values_, {}, [](double value) { return std::abs(value); });
  return std::abs(least) / greatest_magnitude();
}

// The values are in rising order.
double SymmetricMatrix::greatest_magnitude() const {
  return std::max(-values_.front(), values_.back());
}

}  // namespace firth::dsp
