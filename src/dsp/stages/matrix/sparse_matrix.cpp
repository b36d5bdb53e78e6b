#include "dsp/stages/matrix/sparse_matrix.hpp"

#include <algorithm>

#include "base/aligned_buffer.hpp"

namespace firth::dsp {
namespace {

void tidy_row(MatrixRow& row) {
  std::ranges::stable_sort(row, {}, &Weight::column);
  MatrixRow merged;
  for (const Weight weight : row) {
    if (merged.empty() || merged.back().column != weight.column) merged.push_back({weight.column});
    merged.back().value += weight.value;
  }
  std::erase_if(merged, [](Weight weight) { return weight.value == 0; });
  row = std::move(merged);
}

}  // namespace

SparseMatrix SparseMatrix::identity(std::size_t channels) {
  SparseMatrix matrix{channels};
  for (std::size_t row = 0; row < channels; ++row) matrix.rows.push_back({{row, 1}});
  return matrix;
}

bool SparseMatrix::passes_on(std::size_t row) const noexcept {
  return row < inputs && rows[row].size() == 1 && rows[row].front() == Weight{row, 1};
}

ChannelMatrix SparseMatrix::dense() const {
  require_memory(rows.size() * inputs * sizeof(double), "a matrix over these channels");
  ChannelMatrix matrix{rows.size(), inputs, std::vector<double>(rows.size() * inputs)};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const auto [column, value] : rows[row]) matrix.weights[(row * inputs) + column] += value;
  }
  return matrix;
}

void SparseMatrix::tidy() {
  std::ranges::for_each(rows, tidy_row);
  std::ranges::for_each(sums, tidy_row);
}

SparseMatrix one_after_another(const SparseMatrix& first, const SparseMatrix& second) {
  SparseMatrix both{.inputs = first.inputs, .sums = first.sums};
  for (const MatrixRow& outer : second.rows) {
    MatrixRow& row = both.rows.emplace_back();
    for (const auto [between, factor] : outer) {
      for (const auto [column, value] : first.rows[between])
        row.push_back({column, factor * value});
    }
    tidy_row(row);
  }
  return both;
}

}  // namespace firth::dsp
