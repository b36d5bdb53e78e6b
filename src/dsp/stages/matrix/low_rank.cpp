#include "dsp/stages/matrix/low_rank.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace firth::dsp {
namespace {

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

// Gram-Schmidt with pivoting: the longest row that is left becomes a sum, and is taken off all.
bool add_in_low_rank(SparseMatrix& matrix, std::vector<std::vector<double>> block,
                     std::span<const std::size_t> rows, std::span<const std::size_t> columns,
                     double tolerance, std::size_t most_sums) {
  std::vector<MatrixRow> sums;
  std::vector<MatrixRow> shares(rows.size());
  std::vector<double> squared_norms(rows.size());
  while (true) {
    std::ranges::transform(block, block, squared_norms.begin(), dot_product);
    const auto longest = std::ranges::max_element(squared_norms);
    const double norm = std::sqrt(*longest);
    if (norm <= tolerance) break;
    if (sums.size() == most_sums) return false;

    std::vector<double> direction = block[longest - squared_norms.begin()];
    for (double& value : direction) value /= norm;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double share = dot_product(block[i], direction);
      for (std::size_t j = 0; j < columns.size(); ++j) block[i][j] -= share * direction[j];
      shares[i].push_back({matrix.inputs + matrix.sums.size() + sums.size(), share});
    }
    MatrixRow& sum = sums.emplace_back();
    for (std::size_t j = 0; j < columns.size(); ++j) sum.push_back({columns[j], direction[j]});
  }
  matrix.sums.insert(matrix.sums.end(), sums.begin(), sums.end());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    MatrixRow& row = matrix.rows[rows[i]];
    row.insert(row.end(), shares[i].begin(), shares[i].end());
  }
  return true;
}

SparseMatrix in_low_rank_if_quicker(SparseMatrix matrix) {
  constexpr double rounding = 1e-13;
  constexpr std::size_t most_sums = 32;  // It bounds the time that a matrix of full rank wastes.
  if (!matrix.sums.empty() || matrix.rows.size() != matrix.inputs) return matrix;
  std::vector<std::size_t> changed;
  for (std::size_t row = 0; row < matrix.inputs; ++row) {
    if (!matrix.passes_on(row)) changed.push_back(row);
  }

  // A sum takes every input to every output, so a block with a zero in it must stay as it is.
  std::vector<std::vector<double>> block;
  for (const std::size_t row : changed) {
    if (!std::ranges::equal(matrix.rows[row], changed, {}, &Weight::column)) return matrix;
    std::vector<double>& values = block.emplace_back();
    for (const auto [column, value] : matrix.rows[row]) {
      values.push_back(column == row ? value - 1 : value);
    }
  }
  // A sum costs two operations for each sample, and the dense block one for each of its channels.
  const std::size_t worthwhile = std::min(changed.size() / 4, most_sums);
  SparseMatrix factored = SparseMatrix::identity(matrix.inputs);
  if (worthwhile == 0 ||
      !add_in_low_rank(factored, std::move(block), changed, changed, rounding, worthwhile)) {
    return matrix;
  }
  factored.tidy();
  return factored;
}

}  // namespace firth::dsp
