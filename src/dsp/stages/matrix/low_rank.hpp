#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dsp/stages/matrix/sparse_matrix.hpp"

namespace firth::dsp {

/// Adds to `matrix` a dense block whose row i belongs to its row `rows[i]`, and whose column j to
/// its column `columns[j]`. The block is held as shared sums, as few as leave an error of at most
/// `tolerance` in the norm of each row. If that would take more than `most_sums`, it returns false
/// and leaves the matrix as it was.
[[nodiscard]] bool add_in_low_rank(SparseMatrix& matrix, std::vector<std::vector<double>> block,
                                   std::span<const std::size_t> rows,
                                   std::span<const std::size_t> columns, double tolerance,
                                   std::size_t most_sums);

/// The same tidy matrix in low rank, if that is how it differs from the identity, as an average
/// reference and a cleaning by ICA do. Any other is returned as it is.
[[nodiscard]] SparseMatrix in_low_rank_if_quicker(SparseMatrix matrix);

}  // namespace firth::dsp
