#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace firth::dsp {

/// A symmetric matrix as E·D·Eᵀ, with its eigenvectors in E and its eigenvalues in D.
class SymmetricMatrix {
 public:
  /// `element(row, column)` is finite, and is called only where column ≤ row.
  SymmetricMatrix(std::size_t size, const std::function<double(std::size_t, std::size_t)>& element);

  /// E·f(D)·Eᵀ·x.
  [[nodiscard]] std::vector<double> apply(const std::function<double(double)>& f,
                                          std::span<const double> x) const;

  /// The pseudo-inverse times x, with eigenvalues up to `tolerance` of the greatest taken as 0.
  [[nodiscard]] std::vector<double> solve(std::span<const double> x, double tolerance) const;

  /// The least magnitude of an eigenvalue over the greatest.
  [[nodiscard]] double inverse_condition() const;

 private:
  [[nodiscard]] double greatest_magnitude() const;

  std::vector<double> values_;
  std::vector<double> vectors_;  // One after another.
};

}  // namespace firth::dsp
