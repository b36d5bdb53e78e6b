#include "dsp/stages/matrix/matrix_operation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.hpp"
#include "base/sample_dispatch.hpp"
#include "channel_matrix.cl.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/matrix/kernels.hpp"
#include "dsp/stages/matrix/low_rank.hpp"

namespace firth::dsp {
namespace {

template <class Real>
class CpuMatrix final : public CpuFrameKernel {
 public:
  CpuMatrix(const TiledMatrix& matrix, cpu::MatrixKernel<Real> kernel)
      : matrix_(&matrix),
        kernel_(kernel),
        sum_weights_(matrix.sums.weights.begin(), matrix.sums.weights.end()),
        output_weights_(matrix.outputs.weights.begin(), matrix.outputs.weights.end()) {}

  [[nodiscard]] std::size_t work_bytes(std::size_t frames) const noexcept override {
    return matrix_->sum_count * row_stride(frames, sizeof(Real)) * sizeof(Real);
  }

  void run(const Samples& in, const Samples& out, void* work,
           cpu::Upcoming& upcoming) const override {
    const cpu::Strands<Real> inputs = cpu::rows_from<Real>(in, 0);
    const cpu::Strands<Real> sums{static_cast<Real*>(work), row_stride(in.frames, sizeof(Real))};
    kernel_({&matrix_->sums, sum_weights_.data(), inputs, sums, sums, in.frames, &upcoming});
    kernel_({&matrix_->outputs, output_weights_.data(), inputs, sums, cpu::rows_from<Real>(out, 0),
             in.frames, &upcoming});
  }

 private:
  const TiledMatrix* matrix_;
  cpu::MatrixKernel<Real> kernel_;
  std::vector<Real> sum_weights_;
  std::vector<Real> output_weights_;
};

bool has_rows_in_order(const MatrixTiles& tiles) {
  std::int32_t next = 0;
  return std::ranges::all_of(tiles.rows, [&](std::int32_t row) { return row == next++; });
}

class OpenClMatrix final : public OpenClFrameKernel {
 public:
  OpenClMatrix(const SparseMatrix& matrix, const opencl::KernelContext& context)
      : OpenClMatrix(TiledMatrix(matrix, height), context) {}

  // The kernel stores a tile's channels as vectors, so they must be neighbours and be aligned.
  [[nodiscard]] bool writes_interleaved(const Samples& out) const override {
    return has_rows_in_order_ && out.channels == outputs_.count * height &&
           out.offset % height == 0 && out.frame_stride % height == 0;
  }

  void run(const Samples& in, const Samples& out) override {
    Samples sums = in;
    if (sum_count_ > 0) {
      sums = context_.executor().rows(sum_memory_, context_.real(), sum_count_, in.frames);
      launch(sums_, in, sums, sums);
    }
    launch(outputs_, in, sums, out);
  }

 private:
  // These three are as in channel_matrix.cl.
  static constexpr std::size_t height = 8;
  static constexpr std::size_t lanes = 32;

  struct KernelPass {
    std::int64_t in_offset, in_stride;
    std::int64_t sums_stride;
    std::int64_t out_offset, out_stride, out_frame_stride;
    std::int32_t frames, tiles;
  };

  struct DeviceTiles {
    std::size_t count;
    Buffer<MatrixTile> tiles;
    Buffer<std::int32_t> rows, columns;
    RawBuffer weights;
  };

  OpenClMatrix(const TiledMatrix& matrix, const opencl::KernelContext& context)
      : context_(context),
        // With eight, PoCL's compiler takes over a minute.
        frames_per_item_(
            context.has_nvidia_compiler() && context.real() == SampleType::float32 ? 8 : 4),
        kernel_(context.build(kernels::channel_matrix, {{"FRAMES", frames_per_item_}})
                    .kernel("multiply")),
        items_(context.executor().group_size(128, kernel_)),
        sum_count_(matrix.sum_count),
        sums_(upload(matrix.sums)),
        outputs_(upload(matrix.outputs)),
        has_rows_in_order_(has_rows_in_order(matrix.outputs)) {}

  [[nodiscard]] DeviceTiles upload(const MatrixTiles& all) const {
    const Context& context = context_.executor().context();
    return {all.tiles.size(), context.upload(all.tiles), context.upload(all.rows),
            context.upload(all.columns), context_.upload(all.weights)};
  }

  void launch(const DeviceTiles& pass, const Samples& in, const Samples& sums,
              const Samples& out) const {
    if (pass.count == 0) return;
    const std::size_t items = pass.count * divide_up(in.frames, lanes * frames_per_item_) * lanes;
    const KernelPass shape{.in_offset = in.offset,
                           .in_stride = in.channel_stride,
                           .sums_stride = sums.channel_stride,
                           .out_offset = out.offset,
                           .out_stride = out.channel_stride,
                           .out_frame_stride = out.frame_stride,
                           .frames = static_cast<std::int32_t>(in.frames),
                           .tiles = static_cast<std::int32_t>(pass.count)};
    kernel_(context_.queue(), {.global = round_up(items, items_), .group = items_}, shape,
            pass.tiles, pass.rows, pass.columns, pass.weights, *in.buffer, *sums.buffer,
            *out.buffer);
  }

  opencl::KernelContext context_;
  std::size_t frames_per_item_;
  Kernel kernel_;
  std::size_t items_;  // In a work-group.
  std::size_t sum_count_;
  DeviceTiles sums_;
  DeviceTiles outputs_;
  bool has_rows_in_order_;  // The output tiles are whole, and have rows 0, 1, 2 and so on.
  schedule::Memory sum_memory_;
};

double greatest_row_norm(const SparseMatrix& matrix) {
  std::vector<double> squares(matrix.inputs, 1);  // Of each column's own norm.
  const auto square_of = [&](const MatrixRow& row) {
    double sum = 0;
    for (const auto [column, value] : row) sum += value * value * squares[column];
    return sum;
  };
  for (const MatrixRow& sum : matrix.sums) squares.push_back(square_of(sum));
  return std::sqrt(square_of(std::ranges::max(matrix.rows, {}, square_of)));
}

class MatrixOperation final : public FrameOperation {
 public:
  MatrixOperation(SparseMatrix matrix, double gain)
      : matrix_(std::move(matrix)), tiled_(matrix_, cpu::matrix_tile_height), gain_(gain) {}

  [[nodiscard]] std::size_t out_channels() const noexcept override { return matrix_.rows.size(); }
  [[nodiscard]] bool works_in_place() const noexcept override { return tiled_.works_in_place; }
  [[nodiscard]] double gain() const noexcept override { return gain_; }

  [[nodiscard]] double operations_per_frame() const noexcept override {
    constexpr double operations_per_weight = 0.3;
    const std::size_t weights = tiled_.sums.weights.size() + tiled_.outputs.weights.size();
    return (operations_per_weight * static_cast<double>(weights)) +
           static_cast<double>(tiled_.outputs.rows.size());
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    std::vector<std::uint64_t> shape{matrix_.sums.size()};
    std::vector<double> values;
    for (const std::vector<MatrixRow>* rows : {&matrix_.sums, &matrix_.rows}) {
      for (const MatrixRow& row : *rows) {
        shape.push_back(row.size());
        for (const auto [column, value] : row) {
          shape.push_back(column);
          values.push_back(value);
        }
      }
    }
    return hash_values("matrix", shape) ^ hash_rounded("weights", values);
  }

  [[nodiscard]] FrameOperationPointer joined_with(const FrameOperation& next) const override {
    const auto* const second = dynamic_cast<const MatrixOperation*>(&next);
    if (second == nullptr || !second->matrix_.sums.empty()) return nullptr;
    // Planning should take no longer than a second of signal does.
    constexpr std::size_t most_products = std::size_t{1} << 22;
    std::size_t products = 0;
    for (const MatrixRow& row : second->matrix_.rows) {
      for (const Weight weight : row) products += matrix_.rows[weight.column].size();
    }
    if (products > most_products) return nullptr;
    FrameOperationPointer both =
        make_matrix_operation(one_after_another(matrix_, second->matrix_), gain_ * second->gain_);
    const double apart = operations_per_frame() + next.operations_per_frame();
    return both->operations_per_frame() < apart ? both : nullptr;
  }

  [[nodiscard]] std::unique_ptr<CpuFrameKernel> bind(const schedule::CpuExecutor& executor,
                                                     SampleType real) const override {
    return with_real_type(real, [&]<class Real>(Real) -> std::unique_ptr<CpuFrameKernel> {
      return std::make_unique<CpuMatrix<Real>>(tiled_, cpu::select_matrix_kernel<Real>(executor));
    });
  }

  [[nodiscard]] std::unique_ptr<OpenClFrameKernel> bind(
      const opencl::KernelContext& context) const override {
    return std::make_unique<OpenClMatrix>(matrix_, context);
  }

 private:
  SparseMatrix matrix_;
  TiledMatrix tiled_;  // For the CPU.
  double gain_;
};

}  // namespace

FrameOperationPointer make_matrix_operation(SparseMatrix matrix, std::optional<double> gain) {
  matrix.tidy();
  if (!gain) gain = greatest_row_norm(matrix);
  return std::make_shared<MatrixOperation>(in_low_rank_if_quicker(std::move(matrix)), *gain);
}

}  // namespace firth::dsp
