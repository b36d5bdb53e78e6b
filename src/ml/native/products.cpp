// Matrix products and convolutions, both as Panels.
//
// A convolution's b has a row for each tap of each input channel, and a column for each output
// pixel of each image. That matrix is never built: two tables of offsets lead into the padded
// input.
#include <algorithm>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {
namespace {

// b is packed once for all of a task's rows, whose sums stay in the caches.
constexpr std::size_t most_task_rows = 512;
constexpr std::size_t least_task_rows = 48;

// So many multiply-adds take as long as copying a value, which is CpuContext's unit of cost.
constexpr std::size_t products_in_a_copy = 8;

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
  const std::size_t cost =
      problem.layers * problem.rows * problem.columns * (1 + (problem.depth / products_in_a_copy));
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

// The steps that follow the sums, for values that go to out[offset] and on.
struct Epilogue {
  const Kernels& kernels;
  const Inputs& in;
  float* out;
  Activation activation;

  void apply(float* sums, std::size_t count, std::size_t offset, std::size_t channel,
             bool channel_varies) const {
    const auto per_channel = [&](std::size_t index) {
      return MapInput{in[index] + channel, channel_varies};
    };
    const bool has_bias = in[operand::bias] != nullptr;
    if (in[operand::scale] != nullptr) {
      kernels.combine(has_bias ? Combination::multiply_add : Combination::multiply,
                      {MapInput{sums}, per_channel(operand::scale),
                       has_bias ? per_channel(operand::bias) : MapInput{}},
                      sums, count);
    } else if (has_bias) {
      kernels.combine(Combination::add, {MapInput{sums}, per_channel(operand::bias)}, sums, count);
    }
    if (in[operand::residual] != nullptr) {
      kernels.combine(Combination::add, {MapInput{sums}, MapInput{in[operand::residual] + offset}},
                      sums, count);
    }
    kernels.activate(activation, sums, out + offset, count);
  }
};

const float* with_padding(CpuContext& context, const Convolution& convolution, const float* in) {
  const WindowAxis& y = convolution.y;
  const WindowAxis& x = convolution.x;
  if (y.padded() == y.input && x.padded() == x.input) return in;
  const std::size_t planes = convolution.images * convolution.groups * convolution.inputs;
  const std::size_t area = y.padded() * x.padded();
  context.padded_input.reserve(((planes * area) + widest_vector) * sizeof(float));
  auto* const padded = context.padded_input.as<float>();
  context.for_each(planes, planes * area, 0, [&](std::size_t plane, float* /*scratch*/) {
    float* const to = padded + (plane * area);
    std::fill_n(to, area, 0.0F);
    for (std::size_t row = 0; row < y.input; ++row) {
      std::copy_n(in + (((plane * y.input) + row) * x.input), x.input,
                  to + ((y.pad_before + row) * x.padded()) + x.pad_before);
    }
  });
  return padded;
}

void list_taps(const Convolution& convolution, std::vector<std::int32_t>& offsets) {
  const WindowAxis& y = convolution.y;
  const WindowAxis& x = convolution.x;
  offsets.resize(convolution.depth());
  auto next = offsets.begin();
  for (std::size_t channel = 0; channel < convolution.inputs; ++channel) {
    for (std::size_t down = 0; down < y.taps; ++down) {
      const std::size_t row = ((channel * y.padded()) + (down * y.dilation)) * x.padded();
      for (std::size_t along = 0; along < x.taps; ++along) {
        *next++ = static_cast<std::int32_t>(row + (along * x.dilation));
      }
    }
  }
}

void list_pixels(const Convolution& convolution, const Task& task, std::int32_t* offsets) {
  const WindowAxis& y = convolution.y;
  const WindowAxis& x = convolution.x;
  const std::size_t image_rows = convolution.groups * convolution.inputs * y.padded();
  for (std::size_t done = 0; done < task.columns;) {
    const std::size_t row = (task.first_column + done) / x.output;
    const std::size_t along = (task.first_column + done) % x.output;
    const std::size_t start =
        ((row / y.output * image_rows) + (row % y.output * y.stride)) * x.padded();
    const std::size_t count = std::min(x.output - along, task.columns - done);
    for (std::size_t i = 0; i < count; ++i) {
      offsets[done + i] = static_cast<std::int32_t>(start + ((along + i) * x.stride));
    }
    done += count;
  }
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

AlignedBuffer pack_weights(const Product& product, const float* weights) {
  AlignedBuffer strips(round_up(product.columns, widest_vector) * product.depth * sizeof(float));
  for (std::size_t column = 0; column < product.columns; column += widest_vector) {
    const std::size_t count = std::min(widest_vector, product.columns - column);
    float* to = strips.as<float>() + packed_offset(product, column);
    for (std::size_t k = 0; k < product.depth; ++k, to += widest_vector) {
      std::fill_n(std::copy_n(weights + (k * product.columns) + column, count, to),
                  widest_vector - count, 0.0F);
    }
  }
  return strips;
}

void perform_with_packed_weights(CpuContext& context, const Product& product, const Inputs& in,
                                 float* out) {
  multiply_matrices(context, product, Weights::packed, in, out);
}

void perform(CpuContext& context, const Product& product, const Inputs& in, float* out) {
  multiply_matrices(context, product, Weights::in_rows, in, out);
}

void perform(CpuContext& context, const Convolution& convolution, const Inputs& in, float* out) {
  list_taps(convolution, context.row_offsets);
  const auto locate = [&](const Task& task, std::int32_t* offsets) {
    list_pixels(convolution, task, offsets);
  };
  const std::size_t pixels = convolution.pixels();
  const std::size_t channels = convolution.groups * convolution.outputs;
  const Epilogue epilogue{context.kernels, in, out, convolution.activation};
  const auto write_result = [&](const Task& task) {
    for (std::size_t done = 0; done < task.columns;) {
      const std::size_t image = (task.first_column + done) / pixels;
      const std::size_t pixel = (task.first_column + done) % pixels;
      const std::size_t count = std::min(pixels - pixel, task.columns - done);
      for (std::size_t i = 0; i < task.rows; ++i) {
        const std::size_t channel = (task.layer * convolution.outputs) + task.first_row + i;
        epilogue.apply(task.sums + (i * panel_columns) + done, count,
                       (((image * channels) + channel) * pixels) + pixel, channel, false);
      }
      done += count;
    }
  };
  multiply_in_tasks(
      context,
      {convolution.groups, convolution.outputs, convolution.depth(), convolution.images * pixels,
       in[operand::weights], convolution.outputs * convolution.depth(),
       with_padding(context, convolution, in[operand::input]),
       convolution.inputs * convolution.y.padded() * convolution.x.padded()},
      locate, write_result);
}

}  // namespace firth::ml::native
