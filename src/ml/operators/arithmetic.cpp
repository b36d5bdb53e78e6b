// Operators on one value at a time.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "firth/error.hpp"
#include "ml/operators/table.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml::onnx {
namespace {

using Kind = Activation::Kind;

Tensor as_tensor(const Call& call, std::size_t input) {
  if (!call.has_integers(input)) return call.tensor(input);
  std::vector<float> values;
  for (const std::int64_t value : call.integers(input)) values.push_back(static_cast<float>(value));
  return {call.host(), {call.shape(input), values}};
}

// Of two inputs that hold integers, with broadcasting.
Integers pair_up(const Call& call, std::int64_t (*function)(std::int64_t, std::int64_t)) {
  Integers result{broadcast(call.shape(0), call.shape(1)), {}};
  const List lengths(result.shape.begin(), result.shape.end());
  const auto expanded = [&](std::size_t input) {
    const Node node{.type = "Expand", .outputs = {"operand"}};
    const Value operand = Integers{call.shape(input), call.integers(input)};
    std::vector<Value> results =
        evaluate(node, {operand, Integers{{lengths.size()}, lengths}}, call.host());
    return std::get<Integers>(std::move(results.front())).values;
  };
  const List a = expanded(0);
  const List b = expanded(1);
  for (std::size_t i = 0; i < a.size(); ++i) result.values.push_back(function(a[i], b[i]));
  return result;
}

void check_divisor(std::int64_t a, std::int64_t b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<std::int64_t>::min())) {
    throw InvalidArgument(fmt::format("{} cannot be divided by {}", a, b));
  }
}

// Overflow wraps around.
template <Combination combination>
std::int64_t integer_result(std::int64_t a, std::int64_t b) {
  if constexpr (combination == Combination::divide) {
    check_divisor(a, b);
    return a / b;
  }
  if (combination == Combination::minimum) return std::min(a, b);
  if (combination == Combination::maximum) return std::max(a, b);
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if (combination == Combination::multiply) return static_cast<std::int64_t>(x * y);
  return static_cast<std::int64_t>(combination == Combination::add ? x + y : x - y);
}

template <Combination combination>
void arithmetic(Call& call) {
  call.add_result(call.has_integers(0)
                      ? Value(pair_up(call, integer_result<combination>))
                      : Value(combine(combination, {call.tensor(0), call.tensor(1)})));
}

void modulo(Call& call) {
  const auto like_dividend = +[](std::int64_t a, std::int64_t b) {
    check_divisor(a, b);
    return a % b;
  };
  const auto like_divisor = +[](std::int64_t a, std::int64_t b) {
    check_divisor(a, b);
    return a % b != 0 && (a < 0) != (b < 0) ? (a % b) + b : a % b;
  };
  call.add_result(pair_up(call, call.integer("fmod", 0) == 0 ? like_divisor : like_dividend));
}

template <Combination combination>
void of_all_inputs(Call& call) {
  std::ignore = call.shape(0);
  const std::vector<Value> rest(call.inputs.begin() + 1, call.inputs.end());
  call.inputs.resize(2);
  for (const Value& next : rest) {
    call.inputs[1] = next;
    arithmetic<combination>(call);
    call.inputs[0] = std::exchange(call.results, {}).front();
  }
  call.add_result(call.inputs[0]);
}

void raise_to(Call& call) {
  const Tensor& base = call.tensor(0);
  call.inputs.resize(2);
  call.inputs[1] = as_tensor(call, 1);
  const bool is_square = call.known_number(1) == 2 && call.shape(1).size() <= base.shape().size();
  call.add_result(is_square ? base * base : power(base, call.tensor(1)));
}

// A comparison of integers is made exactly, by its sign.
template <Combination combination, bool swapped>
void compare(Call& call) {
  if (call.has_integers(0)) {
    call.inputs = {
        pair_up(call,
                [](std::int64_t a, std::int64_t b) -> std::int64_t { return a < b ? -1 : a > b; }),
        scalar(call.host(), 0)};
  }
  const Tensor a = as_tensor(call, 0);
  call.add_result(swapped ? combine(combination, {call.tensor(1), a})
                          : combine(combination, {a, call.tensor(1)}));
}

template <bool swapped>
void compare_or_equal(Call& call) {
  const std::vector<Value> operands = call.inputs;
  compare<Combination::greater, swapped>(call);
  call.inputs = operands;
  compare<Combination::equal, false>(call);
  const std::vector<Value> truths = std::exchange(call.results, {});
  call.add_result(std::get<Tensor>(truths[0]) + std::get<Tensor>(truths[1]));
}

void logical_not(Call& call) {
  call.add_result(combine(Combination::equal, {call.tensor(0), scalar(call.host(), 0)}));
}

void where(Call& call) {
  call.add_result(combine(Combination::choose, {call.tensor(0), call.tensor(1), call.tensor(2)}));
}

template <Kind kind>
void function_of(Call& call) {
  call.add_result(activate(call.tensor(0), {kind}));
}

void negate(Call& call) {
  call.add_result(call.tensor(0) * scalar(call.host(), -1));
}

void reciprocal(Call& call) {
  call.add_result(scalar(call.host(), 1) / call.tensor(0));
}

// Each attribute that is left out keeps the default of its Activation.
template <Kind kind>
void function_with_alpha(Call& call) {
  Activation activation{kind};
  activation.a = call.real("alpha", activation.a);
  if (kind == Kind::selu) activation.b = call.real("gamma", activation.b);
  if (kind == Kind::hard_sigmoid) activation.b = call.real("beta", activation.b);
  call.add_result(activate(call.tensor(0), activation));
}

void parametric_relu(Call& call) {
  call.add_result(combine(Combination::prelu, {call.tensor(0), call.tensor(1)}));
}

void celu(Call& call) {
  const float alpha = call.real("alpha", 1);
  if (!(alpha > 0)) throw InvalidArgument("its alpha must be above 0");
  call.add_result(combine(Combination::divide, {call.tensor(0), scalar(call.host(), alpha)},
                          {Kind::selu, 1, alpha}));
}

void softsign(Call& call) {
  const Tensor& x = call.tensor(0);
  call.add_result(x / (activate(x, {Kind::abs}) + scalar(call.host(), 1)));
}

// Zeros and NaNs stay as they are.
void sign(Call& call) {
  const Tensor& x = call.tensor(0);
  const Tensor zero = scalar(call.host(), 0);
  const Tensor signs =
      combine(Combination::greater, {x, zero}) - combine(Combination::greater, {zero, x});
  call.add_result(combine(Combination::choose, {signs, signs, x}));
}

void gelu(Call& call) {
  const bool is_exact = call.choice("approximate", {"none", "tanh"}) == 0;
  call.add_result(activate(call.tensor(0), {is_exact ? Kind::gelu : Kind::gelu_tanh}));
}

void swish(Call& call) {
  const Tensor& x = call.tensor(0);
  const float alpha = call.real("alpha", 1);
  call.add_result(alpha == 1 ? activate(x, {Kind::silu})
                             : x * activate(x * scalar(call.host(), alpha), {Kind::sigmoid}));
}

void clip(Call& call) {
  constexpr float none = std::numeric_limits<float>::infinity();
  const std::optional<float> low = call.has(1) ? call.known_number(1) : -none;
  const std::optional<float> high = call.has(2) ? call.known_number(2) : none;
  Tensor x = call.tensor(0);
  if (low && high) {
    call.add_result(activate(x, {Kind::clip, *low, *high}));
    return;
  }
  if (call.has(1)) x = maximum(x, call.tensor(1));
  call.add_result(call.has(2) ? minimum(x, call.tensor(2)) : x);
}

Integers truncated(const Call& call) {
  const std::optional<Array> array = call.known(call.tensor(0));
  if (!array) throw InvalidArgument("firth has no integers that depend on the model's input");
  Integers result{array->shape, {}};
  for (const float value : array->values) {
    if (!(std::abs(value) < 0x1p63F)) throw InvalidArgument(fmt::format("{} is no integer", value));
    result.values.push_back(static_cast<std::int64_t>(value));
  }
  return result;
}

void cast(Call& call) {
  call.ignore("saturate");
  call.ignore("round_mode");
  const std::int64_t to = call.required_integer("to");
  if (to == type::float32) {
    call.add_result(as_tensor(call, 0));
  } else if (to == type::boolean) {
    call.add_result(combine(Combination::choose,
                            {as_tensor(call, 0), scalar(call.host(), 1), scalar(call.host(), 0)}));
  } else if (to == type::int64 || to == type::int32) {
    call.add_result(call.has_integers(0) ? call.inputs[0] : Value(truncated(call)));
  } else {
    throw InvalidArgument(fmt::format("firth computes in float32, and has no {}", type_name(to)));
  }
}

}  // namespace

std::span<const Operator> arithmetic_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Abs", function_of<Kind::abs>},
      {"Add", arithmetic<Combination::add>, 2},
      {"And", arithmetic<Combination::minimum>, 2},
      {"Cast", cast},
      {"Celu", celu},
      {"Clip", clip, 3},
      {"Div", arithmetic<Combination::divide>, 2},
      {"Elu", function_with_alpha<Kind::elu>},
      {"Equal", compare<Combination::equal, false>, 2},
      {"Erf", function_of<Kind::erf>},
      {"Exp", function_of<Kind::exp>},
      {"Gelu", gelu},
      {"Greater", compare<Combination::greater, false>, 2},
      {"GreaterOrEqual", compare_or_equal<false>, 2},
      {"HardSigmoid", function_with_alpha<Kind::hard_sigmoid>},
      {"HardSwish", function_of<Kind::hard_swish>},
      {"LeakyRelu", function_with_alpha<Kind::leaky_relu>},
      {"Less", compare<Combination::greater, true>, 2},
      {"LessOrEqual", compare_or_equal<true>, 2},
      {"Log", function_of<Kind::log>},
      {"Max", of_all_inputs<Combination::maximum>, any_number},
      {"Min", of_all_inputs<Combination::minimum>, any_number},
      {"Mish", function_of<Kind::mish>},
      {"Mod", modulo, 2},
      {"Mul", arithmetic<Combination::multiply>, 2},
      {"Neg", negate},
      {"Not", logical_not},
      {"Or", arithmetic<Combination::maximum>, 2},
      {"Pow", raise_to, 2},
      {"PRelu", parametric_relu, 2},
      {"Reciprocal", reciprocal},
      {"Relu", function_of<Kind::relu>},
      {"Selu", function_with_alpha<Kind::selu>},
      {"Sigmoid", function_of<Kind::sigmoid>},
      {"Sign", sign},
      {"Softplus", function_of<Kind::softplus>},
      {"Softsign", softsign},
      {"Sqrt", function_of<Kind::sqrt>},
      {"Sub", arithmetic<Combination::subtract>, 2},
      {"Sum", of_all_inputs<Combination::add>, any_number},
      {"Swish", swish},
      {"Tanh", function_of<Kind::tanh>},
      {"Where", where, 3, 1, 3},
  });
  return table;
}

}  // namespace firth::ml::onnx
