#include "dsp/stages/matrix/tiles.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace firth::dsp {
namespace {

bool can_work_in_place(const SparseMatrix& matrix) {
  if (matrix.rows.size() != matrix.inputs) return false;
  for (std::size_t row = 0; row < matrix.inputs; ++row) {
    for (const Weight weight : matrix.rows[row]) {
      const bool is_other_input = weight.column != row && weight.column < matrix.inputs;
      if (is_other_input && !matrix.passes_on(weight.column)) return false;
    }
  }
  return true;
}

void add_tile(MatrixTiles& all, const std::vector<MatrixRow>& rows,
              std::span<const std::size_t> members, std::size_t inputs, std::size_t height) {
  std::vector<std::size_t> columns;
  for (const std::size_t row : members) {
    for (const Weight weight : rows[row]) columns.push_back(weight.column);
  }
  const std::size_t weights = columns.size();
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());

  const std::size_t first = all.columns.size();
  const auto place_of = [&](std::size_t column) {
    return static_cast<std::int32_t>(first +
                                     (std::ranges::lower_bound(columns, column) - columns.begin()));
  };
  all.tiles.push_back({place_of(0), place_of(inputs), place_of(SIZE_MAX),
                       weights < columns.size() * members.size() ? 1 : 0});
  for (const std::size_t column : columns) {
    all.columns.push_back(static_cast<std::int32_t>(column < inputs ? column : column - inputs));
  }
  all.weights.resize(all.columns.size() * height);
  for (std::size_t i = 0; i < members.size(); ++i) {
    all.rows.push_back(static_cast<std::int32_t>(members[i]));
    for (const auto [column, value] : rows[members[i]]) {
      all.weights[(place_of(column) * height) + i] = value;
    }
  }
  all.rows.resize(all.tiles.size() * height, MatrixTiles::no_row);
}

MatrixTiles tiles_of(const std::vector<MatrixRow>& rows, std::vector<std::size_t> wanted,
                     std::size_t inputs, std::size_t height) {
  // Rows that start at the same column tend to share the others, however channels are numbered.
  std::ranges::stable_sort(wanted, {}, [&](std::size_t row) {
    return rows[row].empty() ? std::pair(SIZE_MAX, SIZE_MAX)
                             : std::pair(rows[row].front().column, rows[row].back().column);
  });
  MatrixTiles all;
  for (std::size_t first = 0; first < wanted.size(); first += height) {
    add_tile(all, rows, std::span(wanted).subspan(first, std::min(height, wanted.size() - first)),
             inputs, height);
  }
  return all;
}

}  // namespace

TiledMatrix::TiledMatrix(const SparseMatrix& matrix, std::size_t height)
    : sum_count(matrix.sums.size()), works_in_place(can_work_in_place(matrix)) {
  std::vector<std::size_t> wanted(sum_count);
  std::iota(wanted.begin(), wanted.end(), 0);
  sums = tiles_of(matrix.sums, wanted, matrix.inputs, height);
  wanted.clear();
  for (std::size_t row = 0; row < matrix.rows.size(); ++row) {
    if (!works_in_place || !matrix.passes_on(row)) wanted.push_back(row);
  }
  outputs = tiles_of(matrix.rows, wanted, matrix.inputs, height);
}

}  // namespace firth::dsp
