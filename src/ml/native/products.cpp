// Matrix products, and convolutions with few output channels, both as Panels.
//
// A convolution's b has a row for each tap of each input channel, and a column for each output
// pixel of each image. The tables of patches.hpp stand for that matrix.
#include <algorithm>

#include "ml/native/cpu_context.hpp"
#include "ml/native/epilogue.hpp"
#include "ml/native/patches.hpp"

namespace firth::ml::native {
namespace {

// b is packed once for all of a task's rows, whose sums stay in the caches.
constexpr std::size_t most_task_rows = 512;
constexpr std::size_t least_task_rows = 48;

// Some rows and columns of the result, for one matrix of a stack or one group of channels.
struct Task {
  std::size_t layer = 0;
  std::size_t first_row = 0;
  std::size_t rows = 0;
  std::size_t first_column = 0;
  std::size_t columns = 0;
  float* sums = nullptr;  // Rows of `panel_columns`.
};

struct Problem {
  std::size_t layers;
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
  const float* a;
  std::size_t a_layer_stride;
  const float* b;
  std::size_t b_layer_stride;
  bool b_is_packed = false;
};

// CpuContext::row_offsets is b's first table. `locate(task, table)` writes the task's part of the
// second, and `write_result(task)` takes the finished sums.
template <class Locate, class Deliver>
void multiply_in_tasks(CpuContext& context, const Problem& problem, const Locate& locate,
                       const Deliver& write_result) {
  const std::size_t cost = problem.layers * problem.rows * problem.columns *
                           (1 + (problem.depth / multiply_adds_in_a_copy));
  const std::size_t across = divide_up(problem.columns, panel_columns);
  const std::size_t threads = context.threads_for(cost);
  const std::size_t wanted_down =
      threads == 1 ? 1 : divide_up(4 * threads, problem.layers * across);
  const std::size_t even_rows =
      divide_up(problem.rows, std::max(wanted_down, divide_up(problem.rows, most_task_rows)));
  const std::size_t task_rows = round_up(std::max(even_rows, least_task_rows), 2);
  const std::size_t down = divide_up(problem.rows, task_rows);

  const auto work = [&](std::size_t index, float* scratch) {
    Task task{.layer = index / (across * down),
              .first_row = index % down * task_rows,
              .first_column = index / down % across * panel_columns,
              .sums = scratch + (panel_depth * panel_columns)};
    task.rows = std::min(task_rows, problem.rows - task.first_row);
    task.columns = std::min(panel_columns, problem.columns - task.first_column);
    std::array<std::int32_t, panel_columns> b_columns;
    locate(task, b_columns.data());
    const float* const a =
        problem.a + (task.layer * problem.a_layer_stride) + (task.first_row * problem.depth);
    const std::size_t depth = divide_up(problem.depth, divide_up(problem.depth, panel_depth));
    for (std::size_t k = 0; k < problem.depth; k += depth) {
      context.kernels.multiply(
          {a + k, problem.depth, problem.b + (task.layer * problem.b_layer_stride),
           &context.row_offsets[k], b_columns.data(), task.rows, std::min(depth, problem.depth - k),
           task.columns, task.sums, k == 0, problem.b_is_packed ? nullptr : scratch});
    }
    write_result(task);
  };
  context.for_each(problem.layers * across * down, cost, (panel_depth + task_rows) * panel_columns,
                   work);
}

std::size_t packed_offset(const Product& product, std::size_t column) {
  return (round_down(column, widest_vector) * product.depth) + (column % widest_vector);
}

enum class Weights : std::uint8_t { in_rows, packed };

void multiply_matrices(CpuContext& context, const Product& product, Weights weights,
                       const Inputs& in, float* out) {
  const bool is_packed = weights == Weights::packed;
  context.row_offsets.resize(product.depth);
  for (std::size_t k = 0; k < product.depth; ++k) {
    context.row_offsets[k] =
        static_cast<std::int32_t>(k * (is_packed ? widest_vector : product.columns));
  }
  const auto locate = [&](const Task& task, std::int32_t* offsets) {
    for (std::size_t j = 0; j < task.columns; ++j) {
      const std::size_t column = task.first_column + j;
      offsets[j] = static_cast<std::int32_t>(is_packed ? packed_offset(product, column) : column);
    }
  };
  const Epilogue epilogue{context.kernels, in, out, product.activation};
  const auto write_result = [&](const Task& task) {
    for (std::size_t i = 0; i < task.rows; ++i) {
      const std::size_t row = (task.layer * product.rows) + task.first_row + i;
      epilogue.apply(task.sums + (i * panel_columns), task.columns,
                     (row * product.columns) + task.first_column, task.first_column, true);
    }
  };
  multiply_in_tasks(
      context,
      {product.stack, product.rows, product.depth, product.columns, in[operand::input],
       product.input_is_stacked ? product.rows * product.depth : 0, in[operand::weights],
       product.weights_are_stacked ? product.depth * product.columns : 0, is_packed},
      locate, write_result);
}

}  // namespace

bool can_use_packed_weights(const Product& product) noexcept {
  return !product.weights_are_stacked && product.columns >= 4 * widest_vector;
}

void pack_weights(const Product& product, const float* weights, AlignedBuffer& packed) {
  packed.reserve(round_up(product.columns, widest_vector) * product.depth * sizeof(float));
  for (std::size_t column = 0; column < product.columns; column += widest_vector) {
    const std::size_t count = std::min(widest_vector, product.columns - column);
    float* to = packed.as<float>() + packed_offset(product, column);
    for (std::size_t k = 0; k < product.depth; ++k, to += widest_vector) {
      std::fill_n(std::copy_n(weights + (k * product.columns) + column, count, to),
                  widest_vector - count, 0.0F);
    }
  }
}

void perform_with_packed_weights(CpuContext& context, const Product& product, const Inputs& in,
                                 float* out) {
  multiply_matrices(context, product, Weights::packed, in, out);
}

void perform(CpuContext& context, const Product& product, const Inputs& in, float* out) {
  multiply_matrices(context, product, Weights::in_rows, in, out);
}

void perform(CpuContext& context, const Convolution& convolution, const Inputs& in, float* out) {
  constexpr std::size_t least_pixels_to_repay_packing = 512;
  if (can_use_packed_weights(convolution) &&
      convolution.images * convolution.pixels() >= least_pixels_to_repay_packing) {
    pack_weights(convolution, in[operand::weights], context.packed_weights);
    Inputs packed = in;
    packed[operand::weights] = context.packed_weights.as<float>();
    perform_with_packed_weights(context, convolution, packed, out);
    return;
  }
  list_taps(convolution, context.row_offsets);
  const auto locate = [&](const Task& task, std::int32_t* offsets) {
    list_pixels(convolution, task.first_column, task.columns, offsets);
  };
  const std::size_t pixels = convolution.pixels();
  const Epilogue epilogue{context.kernels, in, out, convolution.activation};
  const auto write_result = [&](const Task& task) {
    for (std::size_t i = 0; i < task.rows; ++i) {
      epilogue.apply_to_pixels(convolution, task.sums + (i * panel_columns), task.first_column,
                               task.columns,
                               (task.layer * convolution.outputs) + task.first_row + i);
    }
  };
  multiply_in_tasks(
      context,
      {convolution.groups, convolution.outputs, convolution.depth(), convolution.images * pixels,
       in[operand::weights], convolution.outputs * convolution.depth(),
       with_padding(context, convolution, in[operand::input]), group_stride(convolution)},
      locate, write_result);
}

}  // namespace firth::ml::native
