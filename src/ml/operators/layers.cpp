// Operators that sum or compare many values: products, convolutions, pooling and normalisation.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "firth/error.hpp"
#include "ml/operators/table.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml::onnx {
namespace {

int axis_attribute(Call& call) {
  return static_cast<int>(axis_of(call.integer("axis", -1), call.shape(0).size()));
}

std::vector<int> axes_from(int first, const Tensor& x) {
  std::vector<int> axes;
  for (int axis = first; axis < std::ssize(x.shape()); ++axis) axes.push_back(axis);
  return axes;
}

Tensor reduce_keeping_axes(const Tensor& x, Reduction reduction, const std::vector<int>& axes) {
  Shape shape = x.shape();
  for (const int axis : axes) shape[axis] = 1;
  return reduce(x, reduction, axes).reshape(std::move(shape));
}

void matrix_product(Call& call) {
  call.add_result(matmul(call.tensor(0), call.tensor(1)));
}

void general_product(Call& call) {
  if (call.shape(1).size() != 2) {
    throw InvalidArgument(
        fmt::format("{} is not the shape of a matrix", shape_text(call.shape(1))));
  }
  const auto operand = [&](std::size_t input, std::string_view flag) {
    const bool is_transposed = call.integer(flag, 0) != 0 && call.shape(input).size() > 1;
    return is_transposed ? transpose(call.tensor(input)) : call.tensor(input);
  };
  const auto times = [&](const Tensor& x, float factor) {
    return factor == 1 ? x : x * scalar(call.host(), factor);
  };
  const Tensor a = operand(0, "transA");
  const Tensor product = times(matmul(a, operand(1, "transB")), call.real("alpha", 1));
  const float beta = call.real("beta", 1);
  const Tensor result = call.has(2) && beta != 0 ? product + times(call.tensor(2), beta) : product;
  call.add_result(
      expand(result, product.shape()));  // Which refuses a C that is larger than the product.
}

// As much padding as keeps the length, over the stride.
void pad_to_same(const Shape& input, const Shape& window, bool extra_goes_after, Sliding& sliding) {
  const auto entry = [](const Shape& list, std::size_t axis) {
    return axis < list.size() ? std::clamp<std::size_t>(list[axis], 1, max_values) : 1;
  };
  sliding.pad_before.clear();
  sliding.pad_after.clear();
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    const std::size_t length = entry(input, 2 + axis);
    const std::size_t stride = entry(sliding.stride, axis);
    const std::size_t reach = ((entry(window, axis) - 1) * entry(sliding.dilation, axis)) + 1;
    const std::size_t total = std::max(round_down(length - 1, stride) + reach, length) - length;
    sliding.pad_before.push_back(extra_goes_after ? total / 2 : total - (total / 2));
    sliding.pad_after.push_back(total - sliding.pad_before.back());
  }
}

Sliding sliding_of(Call& call, const Shape& window) {
  enum : std::uint8_t { not_set, valid, same_upper, same_lower };
  const Shape pads = as_shape(call.list("pads"));
  const auto middle = pads.begin() + (std::ssize(pads) / 2);
  Sliding sliding{as_shape(call.list("strides")), as_shape(call.list("dilations")),
                  Shape(pads.begin(), middle), Shape(middle, pads.end())};
  if (sliding.stride.empty()) sliding.stride.assign(window.size(), 1);
  const std::size_t mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode >= same_upper) pad_to_same(call.shape(0), window, mode == same_upper, sliding);
  return sliding;
}

void convolve(Call& call) {
  const Shape& filters = call.shape(1);
  const Shape window(filters.begin() + std::min<std::ptrdiff_t>(std::ssize(filters), 2),
                     filters.end());
  if (const Shape stated = as_shape(call.list("kernel_shape"));
      !stated.empty() && stated != window) {
    throw InvalidArgument(fmt::format("its kernel_shape is {}, and its weights have the shape {}",
                                      shape_text(stated), shape_text(filters)));
  }
  call.add_result(conv(call.tensor(0), call.tensor(1),
                       {.sliding = sliding_of(call, window),
                        .groups = as_shape({call.integer("group", 1)}).front(),
                        .bias = call.optional_tensor(2)}));
}

template <Tensor (*function)(const Tensor&, const Shape&, const PoolOptions&)>
void pool_with(Call& call) {
  call.ignore("storage_order");
  const Shape window = as_shape(call.list("kernel_shape"));
  const bool is_explicit = call.attribute<std::string>("auto_pad").value_or("NOTSET") == "NOTSET";
  call.add_result(function(call.tensor(0), window,
                           {.sliding = sliding_of(call, window),
                            .round_up = call.integer("ceil_mode", 0) != 0 && is_explicit,
                            .count_padding = call.integer("count_include_pad", 0) != 0}));
}

template <Reduction reduction>
void pool_globally(Call& call) {
  call.add_result(reduce_keeping_axes(call.tensor(0), reduction, axes_from(2, call.tensor(0))));
}

// The axes were an attribute before they were an input.
Tensor reduce_as_asked(Call& call, const Tensor& x, Reduction reduction) {
  std::vector<int> axes =
      as_axes(call.has(1) ? call.integers(1) : call.list("axes"), x.shape().size());
  if (call.integer("noop_with_empty_axes", 0) == 0 && axes.empty()) axes = axes_from(0, x);
  return call.integer("keepdims", 1) == 0 ? reduce(x, reduction, axes)
                                          : reduce_keeping_axes(x, reduction, axes);
}

template <Reduction reduction>
void reduce_with(Call& call) {
  call.add_result(reduce_as_asked(call, call.tensor(0), reduction));
}

void reduce_to_length(Call& call) {
  const Tensor squares = call.tensor(0) * call.tensor(0);
  call.add_result(
      activate(reduce_as_asked(call, squares, Reduction::sum), {Activation::Kind::sqrt}));
}

// Exporters count a tensor's values with this.
void multiply_integers(Call& call) {
  std::uint64_t product = 1;
  for (const std::int64_t value : call.integers(0)) product *= static_cast<std::uint64_t>(value);
  const Tensor stand_in = expand(scalar(call.host(), 0), call.shape(0));
  const Tensor result = reduce_as_asked(call, stand_in, Reduction::sum);
  if (result.size() != 1) throw InvalidArgument("it must take the product of all its values");
  call.add_result(Integers{result.shape(), {static_cast<std::int64_t>(product)}});
}

void batch_normalization(Call& call) {
  call.ignore("momentum");
  if (call.integer("training_mode", 0) != 0) {
    throw InvalidArgument("it is in training mode; call eval() on the network before exporting it");
  }
  call.add_result(batch_norm(call.tensor(0), call.tensor(3), call.tensor(4),
                             {call.tensor(1), call.tensor(2), call.real("epsilon", 1e-5F)}));
}

void instance_normalization(Call& call) {
  const Tensor& x = call.tensor(0);
  call.add_result(
      layer_norm(x, 2,
                 {per_channel(call.tensor(1), x, "scale"), per_channel(call.tensor(2), x, "bias"),
                  call.real("epsilon", 1e-5F)}));
}

void layer_normalization(Call& call) {
  call.ignore("stash_type");
  const Tensor& x = call.tensor(0);
  const int axis = axis_attribute(call);
  const float epsilon = call.real("epsilon", 1e-5F);
  call.add_result(layer_norm(x, axis, {call.tensor(1), call.optional_tensor(2), epsilon}));
  if (call.outputs_wanted() < 2) return;

  const std::vector<int> axes = axes_from(axis, x);
  const Tensor mean = reduce_keeping_axes(x, Reduction::mean, axes);
  const Tensor centred = x - mean;
  const Tensor variance = reduce_keeping_axes(centred * centred, Reduction::mean, axes);
  call.add_result(mean);
  call.add_result(scalar(call.host(), 1) /
                  activate(variance + scalar(call.host(), epsilon), {Activation::Kind::sqrt}));
}

template <Tensor (*function)(const Tensor&, int)>
void along_axis(Call& call) {
  call.add_result(function(call.tensor(0), axis_attribute(call)));
}

void dropout(Call& call) {
  call.ignore("seed");
  if (call.has(2) && call.known_number(2) != 0 && (!call.has(1) || call.known_number(1) != 0)) {
    throw InvalidArgument("it is in training mode; call eval() on the network before exporting it");
  }
  call.add_result(call.tensor(0));
  // The mask keeps every value. Made from the input, it costs nothing unless it is used.
  const Tensor one = scalar(call.host(), 1);
  if (call.outputs_wanted() > 1)
    call.add_result(combine(Combination::choose, {call.tensor(0), one, one}));
}

}  // namespace

std::span<const Operator> layer_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"AveragePool", pool_with<average_pool>},
      {"BatchNormalization", batch_normalization, 5},
      {"Conv", convolve, 3},
      {"Dropout", dropout, 3},
      {"Gemm", general_product, 3},
      {"GlobalAveragePool", pool_globally<Reduction::mean>},
      {"GlobalMaxPool", pool_globally<Reduction::max>},
      {"InstanceNormalization", instance_normalization, 3},
      {"LayerNormalization", layer_normalization, 3},
      {"LogSoftmax", along_axis<log_softmax>},
      {"MatMul", matrix_product, 2},
      {"MaxPool", pool_with<max_pool>},
      {"ReduceL2", reduce_to_length, 2},
      {"ReduceMax", reduce_with<Reduction::max>, 2},
      {"ReduceMean", reduce_with<Reduction::mean>, 2},
      {"ReduceMin", reduce_with<Reduction::min>, 2},
      {"ReduceProd", multiply_integers, 2},
      {"ReduceSum", reduce_with<Reduction::sum>, 2},
      {"Softmax", along_axis<softmax>},
  });
  return table;
}

}  // namespace firth::ml::onnx
