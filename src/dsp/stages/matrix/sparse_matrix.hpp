// A matrix over channels, in the one form that holds dense, sparse and low-rank ones alike.
#pragma once

#include <cstddef>
#include <vector>

#include "firth/spatial.hpp"

namespace firth::dsp {

/// The most channels that a dense matrix is worked out for, which takes time as their cube.
inline constexpr std::size_t most_dense_channels = 2048;

struct Weight {
  std::size_t column = 0;
  double value = 0;

  friend bool operator==(Weight, Weight) = default;
};

using MatrixRow = std::vector<Weight>;

/// Each row is a weighted sum of inputs and of `sums`. Those are weighted sums of the inputs alone,
/// which many rows can share: sum k is column `inputs` + k.
struct SparseMatrix {
  std::size_t inputs = 0;
  std::vector<MatrixRow> rows{};
  std::vector<MatrixRow> sums{};

  [[nodiscard]] static SparseMatrix identity(std::size_t channels);

  /// Whether an output is only the input of the same number.
  [[nodiscard]] bool passes_on(std::size_t row) const noexcept;

  /// For a matrix that has no sums.
  [[nodiscard]] ChannelMatrix dense() const;

  /// Orders each row by column, adds up the weights of one column, and leaves out zeros.
  void tidy();
};

/// Does `first` and then `second`, which has no sums.
[[nodiscard]] SparseMatrix one_after_another(const SparseMatrix& first, const SparseMatrix& second);

}  // namespace firth::dsp
