// A vector holds consecutive frames of one channel. A few vectors of each of a tile's rows stay in
// registers, while the tile's columns go by:
//
//     for each column     load its vectors once
//       for each row      add them, times that row's weight
#include "dsp/stages/matrix/kernels.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/stages/matrix/kernels.cpp"
#include <hwy/foreach_target.h>

#include "dsp/rows/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

// The vectors of each row that the registers hold, beside as many of a column and one weight.
inline constexpr std::size_t most_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 3 : 5;

// All tiles take this much of each row before any takes more, so that they find it in L1.
inline constexpr std::size_t bytes_per_round = 6 * cache_line;

// Zero times a NaN or an infinity is a NaN, which must not reach a row that has no use for it.
enum class Zeros : std::uint8_t { multiplied, skipped };

template <class Real, std::size_t vectors>
class TileTotals {
 public:
  // Adding to −0 changes no value, not even the sign of a zero.
  HWY_INLINE TileTotals() {
    FIRTH_UNROLL
    for (std::size_t row = 0; row < matrix_tile_height; ++row) {
      FIRTH_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) totals_[row][i] = hn::Set(d, Real{-0.0});
    }
  }

  template <Zeros zeros>
  HWY_INLINE void add(const MatrixBatch<Real>& batch, Strands<Real> from, std::size_t frame,
                      std::size_t first, std::size_t end) {
    const std::int32_t* const columns = batch.tiles->columns.data();
    for (std::size_t place = first; place < end; ++place) {
      const Real* const samples = from.data + frame + (columns[place] * from.stride);
      std::array<Vector<Real>, vectors> values;
      FIRTH_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) {
        values[i] = in_register(hn::Load(d, samples + (i * lanes<Real>)));
      }
      FIRTH_UNROLL
      for (std::size_t row = 0; row < matrix_tile_height; ++row) {
        const Real weight = batch.weights[(place * matrix_tile_height) + row];
        if (zeros == Zeros::skipped && weight == 0) continue;
        FIRTH_UNROLL
        for (std::size_t i = 0; i < vectors; ++i) {
          totals_[row][i] = hn::MulAdd(hn::Set(d, weight), values[i], totals_[row][i]);
        }
      }
    }
  }

  // A column that is not finite shows in every row, so the first is enough to look at.
  [[nodiscard]] HWY_INLINE bool are_finite() const {
    Vector<Real> sum = totals_[0][0];
    FIRTH_UNROLL
    for (std::size_t i = 1; i < vectors; ++i) sum += totals_[0][i];
    return hn::AllTrue(d, sum - sum == hn::Zero(d));
  }

  HWY_INLINE void store(const std::int32_t* rows, Strands<Real> to, std::size_t frame) const {
    FIRTH_UNROLL
    for (std::size_t row = 0; row < matrix_tile_height; ++row) {
      if (rows[row] == MatrixTiles::no_row) continue;
      Real* const samples = to.data + frame + (rows[row] * to.stride);
      FIRTH_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) {
        hn::Store(totals_[row][i], d, samples + (i * lanes<Real>));
      }
    }
  }

 private:
  static constexpr Tag<Real> d{};

  std::array<std::array<Vector<Real>, vectors>, matrix_tile_height> totals_;
};

// False, with nothing stored, if zeros must be skipped.
template <class Real, std::size_t vectors, Zeros zeros>
HWY_INLINE bool multiply_tile(const MatrixBatch<Real>& batch, std::size_t number,
                              std::size_t frame) {
  const MatrixTile tile = batch.tiles->tiles[number];
  TileTotals<Real, vectors> totals;
  totals.template add<zeros>(batch, batch.in, frame, tile.first, tile.first_sum);
  totals.template add<zeros>(batch, batch.sums, frame, tile.first_sum, tile.end);
  if (zeros == Zeros::multiplied && tile.has_zeros != 0 && !totals.are_finite()) return false;
  totals.store(&batch.tiles->rows[number * matrix_tile_height], batch.out, frame);
  return true;
}

template <class Real>
HWY_NOINLINE void multiply_skipping_zeros(const MatrixBatch<Real>& batch, std::size_t tile,
                                          std::size_t frame, std::size_t vectors) {
  for (std::size_t i = 0; i < vectors; ++i) {
    multiply_tile<Real, 1, Zeros::skipped>(batch, tile, frame + (i * lanes<Real>));
  }
}

template <class Real, std::size_t most = most_vectors>
HWY_INLINE void multiply_vectors(const MatrixBatch<Real>& batch, std::size_t tile,
                                 std::size_t frame, std::size_t vectors) {
  if constexpr (most > 1) {
    if (vectors < most) return multiply_vectors<Real, most - 1>(batch, tile, frame, vectors);
  }
  if (HWY_UNLIKELY((!multiply_tile<Real, most, Zeros::multiplied>(batch, tile, frame)))) {
    multiply_skipping_zeros(batch, tile, frame, most);
  }
}

template <class Real>
void multiply(const MatrixBatch<Real>& batch) {
  constexpr std::size_t frames_per_round = bytes_per_round / sizeof(Real);
  for (std::size_t first = 0; first < batch.frames; first += frames_per_round) {
    const std::size_t vectors =
        divide_up(std::min(frames_per_round, batch.frames - first), lanes<Real>);
    // The turns are as even as can be, since one of a single vector would wait for its own sums.
    const std::size_t turns = divide_up(vectors, most_vectors);
    const std::size_t fewest = vectors / turns;
    const std::size_t longer_turns = vectors % turns;
    for (std::size_t tile = 0; tile < batch.tiles->tiles.size(); ++tile) {
      for (std::size_t turn = 0, frame = first; turn < turns; ++turn) {
        const std::size_t count = fewest + (turn < longer_turns ? 1 : 0);
        batch.upcoming->fetch_for(matrix_tile_height * count * sizeof(Vector<Real>) / 2);
        multiply_vectors(batch, tile, frame, count);
        frame += count * lanes<Real>;
      }
    }
  }
}

std::tuple<MatrixKernel<float>, MatrixKernel<double>> matrix_kernels() {
  return {multiply<float>, multiply<double>};
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::dsp::cpu {

HWY_EXPORT(matrix_kernels);

template <class Real>
MatrixKernel<Real> select_matrix_kernel(const schedule::CpuExecutor& executor) {
  return std::get<MatrixKernel<Real>>(HWY_DISPATCH_TABLE(matrix_kernels)[executor.simd_index()]());
}

template MatrixKernel<float> select_matrix_kernel(const schedule::CpuExecutor&);
template MatrixKernel<double> select_matrix_kernel(const schedule::CpuExecutor&);

}  // namespace firth::dsp::cpu
#endif
